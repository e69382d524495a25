#include "broker/net/outer_proxy.h"

#include <sodium.h>

#include "base/slice.h"
#include "broker/net/environment.h"
#include "broker/net/policy.h"

#define NO_PROXY PROXY_USES

/* As in curl, the name in lower case comes first. */
static const char *const variable_names[][2] = {
    [PROXY_FOR_HTTPS] = {"https_proxy", "HTTPS_PROXY"},
    [PROXY_FOR_HTTP] = {"http_proxy", "HTTP_PROXY"},
    [PROXY_FOR_ALL] = {"all_proxy", "ALL_PROXY"},
    [NO_PROXY] = {"no_proxy", "NO_PROXY"},
};

static const struct {
    const char *prefix;
    enum proxy_scheme scheme;
    uint16_t port;
} schemes[] = {
    {"http://", PROXY_HTTP, 80},       {"https://", PROXY_HTTPS, 443},
    {"socks4://", PROXY_SOCKS4, 1080}, {"socks4a://", PROXY_SOCKS4A, 1080},
    {"socks5://", PROXY_SOCKS5, 1080}, {"socks5h://", PROXY_SOCKS5, 1080},
    {"socks://", PROXY_SOCKS5, 1080},  {"", PROXY_HTTP, 80},
};

bool outer_proxies_need(const char *variable)
{
    struct slice name = {variable, strcspn(variable, "=")};
    for (size_t i = 0; i < ARRAY_SIZE(variable_names); i++) {
        if (slice_is(name, variable_names[i][0]))
            return true;
    }
    return false;
}

static void parse_login(struct outer_proxy *proxy, struct slice login)
{
    slice_percent_decode(slice_cut(&login, ':'), &proxy->user);
    slice_percent_decode(login, &proxy->password);

    _cleanup_(buffer_free) struct buffer pair = {0};
    buffer_format(&pair, "%s:%s", buffer_text(&proxy->user), buffer_text(&proxy->password));
    size_t size = sodium_base64_encoded_len(pair.len, sodium_base64_VARIANT_ORIGINAL);
    buffer_add_text(&proxy->authorization, "Basic ");
    sodium_bin2base64(buffer_extend(&proxy->authorization, size - 1), size, (uint8_t *)pair.data,
                      pair.len, sodium_base64_VARIANT_ORIGINAL);
}

static void parse_url(struct outer_proxy *proxy, const char *url)
{
    struct slice rest = slice_trim(slice_of(url));
    size_t scheme = 0;
    while (!slice_skip(&rest, schemes[scheme].prefix))
        scheme++;
    proxy->scheme = PROXY_MALFORMED;
    if (slice_find(rest, "://"))
        return;

    const char *at = memrchr(rest.data, '@', rest.len);
    if (at) {
        parse_login(proxy, slice_between(rest.data, at));
        rest = slice_between(at + 1, slice_end(rest));
    }
    _cleanup_free_ char *authority = xmemdup(rest.data, slice_span_not(rest, "/"));
    proxy->host = host_split(authority, &proxy->port);
    proxy->port = proxy->port ?: schemes[scheme].port;
    if (proxy->host && host_is_literal(proxy->host))
        proxy->scheme = schemes[scheme].scheme;
}

/* A name stands for itself and for all names beneath it, with or without a leading dot. */
static void parse_exceptions(struct hosts *direct, const char *list)
{
    for (struct slice rest = slice_of(list); rest.len; slice_take(&rest, 1)) {
        struct slice entry = slice_take(&rest, slice_span_not(rest, ", \t"));
        if (slice_is(entry, "*"))
            hosts_add(direct, "::/0");
        if (!slice_skip(&entry, "*."))
            slice_skip(&entry, ".");
        _cleanup_free_ char *itself = xmemdup(entry.data, entry.len);
        _cleanup_free_ char *beneath = xformat("*.%s", itself);
        if (!hosts_add(direct, itself) && direct->items[direct->count - 1].name)
            hosts_add(direct, beneath);
    }
}

static const char *name_in_use(const struct strings *environment, size_t use)
{
    return variable_names[use][!environment_setting(environment, variable_names[use][0])];
}

void outer_proxies_load(struct outer_proxies *proxies, const struct strings *environment)
{
    for (size_t use = 0; use < PROXY_USES; use++) {
        struct outer_proxy *proxy = &proxies->by_use[use];
        proxy->variable = name_in_use(environment, use);
        const char *url = environment_setting(environment, proxy->variable);
        if (url)
            parse_url(proxy, url);
    }
    const char *exceptions = environment_setting(environment, name_in_use(environment, NO_PROXY));
    parse_exceptions(&proxies->direct, exceptions ?: "");
}

void outer_proxies_free(struct outer_proxies *proxies)
{
    for (size_t use = 0; use < PROXY_USES; use++) {
        struct outer_proxy *proxy = &proxies->by_use[use];
        free(proxy->host);
        buffer_free(&proxy->user);
        buffer_free(&proxy->password);
        buffer_free(&proxy->authorization);
    }
    hosts_free(&proxies->direct);
}

const struct outer_proxy *outer_proxies_choose(const struct outer_proxies *proxies,
                                               enum proxy_use use, const char *host, uint16_t port)
{
    const struct outer_proxy *proxy = &proxies->by_use[use];
    if (proxy->scheme == PROXY_UNSET)
        proxy = &proxies->by_use[PROXY_FOR_ALL];
    if (proxy->scheme == PROXY_UNSET || host_is_loopback(host) ||
        hosts_match(&proxies->direct, host, NULL, port))
        return NULL;
    return proxy;
}

bool outer_proxy_speaks_http(const struct outer_proxy *proxy)
{
    return proxy->scheme == PROXY_HTTP || proxy->scheme == PROXY_HTTPS;
}

void outer_proxies_list_socks(const struct strings *environment, struct strings *names)
{
    for (size_t use = 0; use < PROXY_USES; use++) {
        for (size_t i = 0; i < ARRAY_SIZE(variable_names[use]); i++) {
            struct slice url =
                slice_of(environment_setting(environment, variable_names[use][i]) ?: "");
            if (slice_skip(&url, "socks"))
                strings_add(names, variable_names[use][i]);
        }
    }
}
