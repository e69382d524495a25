#include "base/host.h"

#include <ctype.h>

#include "base/glob.h"
#include "base/slice.h"
#include "base/text.h"

#define CASE_BIT ('a' ^ 'A')
#define MAX_NAME_LEN 253
#define MAX_LABEL_LEN 63
#define NAME_CHARS "abcdefghijklmnopqrstuvwxyz0123456789-_.*+"

static bool parse_number(const char *text, unsigned max, unsigned *out)
{
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > 5 || text[digits])
        return false;
    *out = strtoul(text, NULL, 10);
    return *out <= max;
}

static char *copy_authority(const char *text)
{
    const char *scheme = strstr(text, "://");
    if (!scheme)
        return xstrdup(text);

    text = scheme + 3;
    const char *end = text + strcspn(text, "/?#");
    const char *at = memrchr(text, '@', end - text);
    text = at ? at + 1 : text;
    return xmemdup(text, end - text);
}

bool host_is_loopback(const char *host)
{
    struct address address;
    if (address_parse(&address, host))
        return address_is_loopback(&address);
    return text_equal(host, "localhost") || text_ends_with(host, ".localhost");
}

char *host_split(const char *text, uint16_t *port)
{
    _cleanup_free_ char *authority = copy_authority(text);
    char *host = authority, *colon = strchr(host, ':');
    if (*host == '[') {
        char *bracket = strchr(++host, ']');
        if (!bracket || (bracket[1] && bracket[1] != ':'))
            return NULL;
        *bracket = '\0';
        colon = bracket[1] ? bracket + 1 : NULL;
    } else if (colon != strrchr(host, ':')) {
        colon = NULL; /* IPv6 without brackets */
    }

    unsigned number = 0;
    if (colon) {
        if (!parse_number(colon + 1, UINT16_MAX, &number) || !number)
            return NULL;
        *colon = '\0';
    }
    *port = number;

    size_t len = strlen(host);
    if (len && host[len - 1] == '.')
        len--;
    text_to_lower(host, len);
    return len ? xmemdup(host, len) : NULL;
}

static const char *parse_host(struct host_pattern *pattern, char *host)
{
    char *slash = strchr(host, '/');
    if (slash)
        *slash = '\0';

    if (address_parse(&pattern->network, host)) {
        unsigned width = strchr(host, ':') ? 128 : 32, bits = width;
        if (slash && !parse_number(slash + 1, width, &bits))
            return "the prefix length does not fit the address";
        pattern->bits = 128 - width + bits;
        return NULL;
    }
    if (slash)
        return "what comes before '/' is not an IP address";
    if (strchr(host, ','))
        return "it holds a comma: give each host by itself";
    if (host[strspn(host, NAME_CHARS)] || strlen(host) > MAX_NAME_LEN)
        return "it is not a host name, an IP address or a network";
    if (!host[strspn(host, "0123456789.")])
        return "it is not a valid IPv4 address";
    pattern->name = xstrdup(host);
    return NULL;
}

const char *hosts_add(struct hosts *hosts, const char *text)
{
    struct host_pattern pattern = {0};
    _cleanup_free_ char *host = host_split(text, &pattern.port);
    if (!host)
        return "it needs a host, and a port must be from 1 to 65535";

    const char *problem = parse_host(&pattern, host);
    if (!problem)
        *array_push(hosts) = pattern;
    return problem;
}

void hosts_add_all(struct hosts *hosts, const struct hosts *more)
{
    array_each(pattern, more) {
        struct host_pattern *copy = array_push(hosts);
        *copy = *pattern;
        copy->name = xstrdup(pattern->name);
    }
}

void hosts_add_loopback_aliases(struct hosts *hosts)
{
    static const char *const aliases[] = {"localhost", "127.0.0.1", "::1"};
    for (size_t i = 0, count = hosts->count; i < count; i++) {
        struct host_pattern listed = hosts->items[i];
        char address[ADDRESS_TEXT_MAX];
        const char *text = listed.name ?: address_format(&listed.network, address);
        if (!slice_is_any(slice_of(text), "localhost|127.0.0.1|::1"))
            continue;
        for (size_t j = 0; j < ARRAY_SIZE(aliases); j++) {
            if (!text_equal(text, aliases[j]) && !hosts_add(hosts, aliases[j]))
                hosts->items[hosts->count - 1].port = listed.port;
        }
    }
}

static size_t count_dots(const char *name)
{
    size_t dots = 0;
    for (; *name; name++)
        dots += *name == '.';
    return dots;
}

static bool is_wildcard(char c)
{
    return c == '*' || c == '+';
}

/* A quick test that rules most patterns out: what follows the last wildcard must end the name. */
static bool ends_differ(const char *pattern, const char *name, size_t name_len)
{
    for (size_t at = strlen(pattern); at && !is_wildcard(pattern[at - 1]);) {
        if (!name_len || (pattern[--at] ^ name[--name_len]) & ~CASE_BIT)
            return true;
    }
    return false;
}

static bool name_fits(const char *pattern, const char *name)
{
    if (!strchr(pattern, '+'))
        return glob_text(pattern, name);

    /*
     * A '+' must not match a dot. If the name has as many labels as the pattern, no wildcard can,
     * so '+' may be matched as '*'.
     */
    size_t dots = count_dots(pattern), name_dots = count_dots(name);
    for (; *pattern == '*' && name_dots > dots; name_dots--)
        name = strchr(name, '.') + 1;

    char glob[MAX_NAME_LEN + 1] = {0};
    for (size_t i = 0; pattern[i] && i < MAX_NAME_LEN; i++)
        glob[i] = (char)(pattern[i] == '+' ? '*' : pattern[i]);
    return name_dots == dots && glob_text(glob, name);
}

bool hosts_match(const struct hosts *hosts, const char *name, const struct address *address,
                 uint16_t port)
{
    struct address literal;
    if (name && address_parse(&literal, name)) {
        address = &literal;
        name = NULL;
    }
    size_t len = name ? strlen(name) : 0;
    array_each(pattern, hosts) {
        if (pattern->port && pattern->port != port)
            continue;
        if (pattern->name
                ? name && !ends_differ(pattern->name, name, len) && name_fits(pattern->name, name)
                : address && address_in_network(address, &pattern->network, pattern->bits))
            return true;
    }
    return false;
}

bool host_is_literal(const char *text)
{
    struct address address;
    if (address_parse(&address, text))
        return true;
    _cleanup_(hosts_free) struct hosts hosts = {0};
    return !text[strspn(text, NAME_CHARS)] && !strpbrk(text, "*+") && !hosts_add(&hosts, text);
}

bool host_is_well_formed(const char *text)
{
    struct address address;
    if (address_parse(&address, text))
        return true;
    for (const char *label = text;; label++) {
        size_t len = strcspn(label, ".");
        if (!len || len > MAX_LABEL_LEN || !isalnum((unsigned char)*label) ||
            !isalnum((unsigned char)label[len - 1]))
            return false;
        label += len;
        if (!*label)
            return !strstr(text, "__") && host_is_literal(text);
    }
}

void hosts_free(struct hosts *hosts)
{
    array_each(pattern, hosts)
        free(pattern->name);
    array_free(hosts);
}

void format_endpoint(struct buffer *out, const char *host, uint16_t port)
{
    if (!port)
        buffer_add_text(out, host);
    else
        buffer_format(out, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}

char *host_pattern_format(const struct host_pattern *pattern)
{
    char address[ADDRESS_TEXT_MAX];
    _cleanup_(buffer_free) struct buffer host = {0};
    buffer_add_text(&host, pattern->name ?: address_format(&pattern->network, address));
    if (!pattern->name && pattern->bits < 128)
        buffer_format(&host, "/%u", pattern->bits - (strchr(host.data, ':') ? 0 : 96));
    struct buffer text = {0};
    format_endpoint(&text, host.data, pattern->port);
    return buffer_take(&text);
}

void hosts_format(const struct hosts *hosts, struct strings *texts)
{
    array_each(pattern, hosts) {
        _cleanup_free_ char *text = host_pattern_format(pattern);
        strings_add_once(texts, text);
    }
}
