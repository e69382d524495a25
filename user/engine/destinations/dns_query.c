#include "engine/destinations/dns_query.h"

#include <ctype.h>

#include "base/text.h"

#define LONGEST_WORD 15

/* The start of the label that ends at end. */
static const char *label_before(const char *name, const char *end)
{
    const char *dot = memrchr(name, '.', end - name);
    return dot ? dot + 1 : name;
}

/* Traces from version 0.1 do not state the domain, so it is guessed from the last labels. */
static const char *guess_domain(const char *name)
{
    const char *top = label_before(name, name + strlen(name));
    if (top == name)
        return name;
    const char *second = label_before(name, top - 1);
    bool is_country_suffix = strlen(top) == 2 && top - 1 - second <= 3;
    return is_country_suffix && second != name ? label_before(name, second - 1) : second;
}

const char *query_domain(const struct send_fact *query)
{
    const char *name = query->question ?: "";
    if (query->domain && text_ends_with(name, query->domain))
        return name + strlen(name) - strlen(query->domain);
    return guess_domain(name);
}

/*
 * Ordinary host names are words joined by hyphens, each with at most a short number at its end:
 * "us-east-1", "ec2".
 */
static bool is_word(const char *text, size_t len)
{
    size_t letters = 0, digits = 0;
    while (letters < len && isalpha((unsigned char)text[letters]))
        letters++;
    while (letters + digits < len && isdigit((unsigned char)text[letters + digits]))
        digits++;
    return letters + digits == len && letters <= LONGEST_WORD && digits <= 3;
}

static size_t payload_before(const char *name, const char *end)
{
    if (text_ends_with(name, ".in-addr.arpa") || text_ends_with(name, ".ip6.arpa"))
        return 0;
    size_t payload = 0;
    for (; name < end; name++) {
        size_t len = strcspn(name, ".-");
        payload += is_word(name, len) ? 0 : len;
        name += len;
    }
    return payload;
}

size_t query_payload(const struct send_fact *query)
{
    if (query->asked)
        return payload_before(query->asked, query->asked + strlen(query->asked));
    return query->question ? payload_before(query->question, query_domain(query)) : 0;
}

size_t host_payload(const struct send_fact *send, const char *name)
{
    return payload_before(name, send->content ? name + strlen(name) : guess_domain(name));
}

const char *query_name_to_allow(const struct send_fact *send)
{
    const char *name =
        send->exit == EXIT_DNS && send->domain ? send->asked ?: send->question : NULL;
    bool is_name = name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")];
    return is_name ? name : NULL;
}
