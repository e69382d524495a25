/*
 * Host names. Homes, allowlists and --learn need them whole, and buckets, accounts and CDNs have
 * random labels. So looks alone hide a label only if a marked process asked for it, or if it
 * mixes letter cases, as secrets do and host names do not.
 */
#include "base/text.h"
#include "secrets/discover.h"
#include "secrets/redact/parts.h"

/* A label that is this long, and no words, may be a secret that was encrypted. */
#define DATA_LABEL_MIN 20

void redactor_spare_host(struct redactor *redactor, const char *host)
{
    uint16_t port;
    _cleanup_free_ char *name = host_split(host, &port);
    if (name)
        table_put(redactor->hosts, TEXT_KEY(name), redactor);
}

static bool spells_out(const struct hosts *hosts, const char *name)
{
    array_each(pattern, hosts) {
        if (text_equal(pattern->name, name))
            return true;
    }
    return false;
}

static bool is_spelled_in_rules(const struct rules *rules, const char *name)
{
    array_each(kind, &rules->credentials) {
        if (spells_out(&kind->homes, name))
            return true;
    }
    return spells_out(&rules->allow, name);
}

/* What a name in a vendor's zone holds goes to the vendor's name servers, and not to a thief's. */
static bool is_vendors(const struct rules *rules, const char *name)
{
    array_each(kind, &rules->credentials) {
        if (kind->builtin && (hosts_match(&kind->homes, name, NULL, 0) ||
                              hosts_match(&kind->tenants, name, NULL, 0)))
            return true;
    }
    return false;
}

bool could_be_data(const char *label, size_t len)
{
    size_t digits = 0, hyphens = 0;
    for (size_t i = 0; i < len; i++) {
        digits += isdigit((uint8_t)label[i]) != 0;
        hyphens += label[i] == '-';
    }
    return len >= DATA_LABEL_MIN && ((digits >= 2 && !hyphens) || holds_opaque_blob(label, len));
}

/* Its length, and whether it differs from the last, still tell a tunnel from a lookup. */
static void scramble(char *label, size_t len)
{
    static const char opening[] = STAND_IN;
    uint64_t hash = keyed_hash(label, len);
    for (size_t i = 0; i < len; i++)
        label[i] = "0123456789abcdef"[hash >> 4 * (i % 8) & 0xf];
    memcpy(label, opening, sizeof(opening) - 1);
    label[len - 1] = '>';
}

static bool is_random_in_both_cases(const struct redactor *redactor, struct slice label)
{
    _cleanup_(redaction_free) struct redaction guess = {label.data, label.len, NULL};
    /* CloudFormation puts 12 such characters in a load balancer's name. */
    struct slice run, rest = label;
    while ((run = next_run(&rest)).len && run.len < MATCH_LEN)
        continue;
    if (slice_has_any(run, UPPER))
        hide_random_words(redactor, &guess, TEXT_ID);
    return guess.hidden;
}

/* The text is a name, and perhaps a port. name is the same without the port, and unredacted. */
static void scramble_data(const struct redactor *redactor, char *text, const char *name,
                          bool marked)
{
    bool unexpected = false;
    for (char *label = text; *label; label += *label == '.') {
        size_t len = strcspn(label, ".:");
        bool is_data = !memchr(label, '<', len) &&
                       ((marked && could_be_data(label, len)) ||
                        is_random_in_both_cases(redactor, (struct slice){label, len}));
        if (is_data && !unexpected && name &&
            (table_peek(redactor->hosts, TEXT_KEY(name)) ||
             is_spelled_in_rules(redactor->rules, name) || is_vendors(redactor->rules, name)))
            return;
        unexpected |= is_data;
        for (size_t i = 0; i < len; i++)
            label[i] = (char)tolower((uint8_t)label[i]);
        if (is_data)
            scramble(label, len);
        label += strcspn(label, ".");
    }
}

char *redact_host(const struct redactor *redactor, struct slice text, bool marked)
{
    _cleanup_(buffer_free) struct buffer whole = {0}, out = {0};
    buffer_add(&whole, text.data, text.len);
    uint16_t port;
    _cleanup_free_ char *name = host_split(whole.data, &port);

    _cleanup_(redaction_free) struct redaction redaction = {text.data, text.len, NULL};
    hide_known(redactor, &redaction, TEXT_HOST);
    hide_shapes(redactor, &redaction);
    /* Watched code could take a home away by calling a part of its name a password. */
    if (redaction.hidden && name && !slice_has_any(text, "@/") &&
        is_spelled_in_rules(redactor->rules, name))
        redaction_free(&redaction);
    redaction_write(&redaction, text, false, &out);
    if (out.len)
        scramble_data(redactor, out.data, name, marked);
    for (size_t i = 0; i < out.len; i++)
        out.data[i] = (char)tolower((uint8_t)out.data[i]);
    return xstrdup(buffer_text(&out));
}
