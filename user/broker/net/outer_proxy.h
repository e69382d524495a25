/* The caller's own proxies, as HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY name them. */
#pragma once

#include "base/host.h"

enum proxy_use {
    PROXY_FOR_HTTPS,
    PROXY_FOR_HTTP,
    PROXY_FOR_ALL,
    PROXY_USES,
};

enum proxy_scheme {
    PROXY_UNSET,
    PROXY_MALFORMED,
    PROXY_HTTP,
    PROXY_HTTPS,
    PROXY_SOCKS4, /* takes only IPv4 addresses */
    PROXY_SOCKS4A,
    PROXY_SOCKS5,
};

struct outer_proxy {
    enum proxy_scheme scheme;
    const char *variable;
    char *host;
    uint16_t port;
    struct buffer user; /* these two are percent-decoded */
    struct buffer password;
    struct buffer authorization; /* for Proxy-Authorization; empty if there is no user */
};

struct outer_proxies {
    struct outer_proxy by_use[PROXY_USES];
    struct hosts direct; /* NO_PROXY */
};

/* Whether a "NAME=value" is one of those that outer_proxies_load() reads. */
bool outer_proxies_need(const char *variable);
void outer_proxies_load(struct outer_proxies *proxies, const struct strings *environment);
void outer_proxies_free(struct outer_proxies *proxies);

/* The proxy for a destination, or NULL to dial it directly. */
const struct outer_proxy *outer_proxies_choose(const struct outer_proxies *proxies,
                                               enum proxy_use use, const char *host, uint16_t port);
/* The broker stands in for such a proxy inside the sandbox, but not for one that speaks SOCKS. */
bool outer_proxy_speaks_http(const struct outer_proxy *proxy);
/* Appends the name of each variable that holds a SOCKS proxy. */
void outer_proxies_list_socks(const struct strings *environment, struct strings *names);
