/*
 * Chooses the ports of the caller's loopback that the sandbox can reach. The sandbox has a loopback
 * of its own, and a port on it leads either to the gateway or to the sandbox's own servers. So
 * where --allow names no port, only those are taken that are in use outside, or that a variable
 * names.
 */
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "broker/net/addresses.h"
#include "broker/net/network.h"
#include "broker/net/outer_proxy.h"
#include "broker/net/policy.h"

#define ENDPOINTS_MAX 256
#define STATE_LISTEN 0x0a

struct endpoint_list {
    const struct hosts *allowed;
    struct strings *endpoints;
    size_t left_out;
};

static void add_endpoint(struct endpoint_list *list, const char *address, uint16_t port)
{
    _cleanup_(buffer_free) struct buffer endpoint = {0};
    format_endpoint(&endpoint, address, port);
    if (list->endpoints->count < ENDPOINTS_MAX)
        strings_add_once(list->endpoints, buffer_text(&endpoint));
    else
        list->left_out++;
}

static void add_host(struct endpoint_list *list, const char *host, uint16_t port)
{
    struct address address;
    char text[ADDRESS_TEXT_MAX];
    if (!host_is_loopback(host))
        add_endpoint(list, "0.0.0.0", port);
    else if (address_parse(&address, host))
        add_endpoint(list, address_format(&address, text), port);
    else
        add_endpoint(list, "127.0.0.1", port);
}

static void add_if_allowed(struct endpoint_list *list, const char *host, uint16_t port)
{
    if (hosts_allow(list->allowed, host, port))
        add_host(list, host, port);
}

/* The pattern's name, or the first host of its network. */
static const char *first_host(const struct host_pattern *pattern, char text[ADDRESS_TEXT_MAX])
{
    struct address first = pattern->network;
    first.bytes[sizeof(first.bytes) - 1] |= pattern->bits < 128;
    return pattern->name ?: address_format(&first, text);
}

static void add_named_ports(struct endpoint_list *list)
{
    char text[ADDRESS_TEXT_MAX];
    array_each(pattern, list->allowed) {
        if (pattern->port)
            add_host(list, first_host(pattern, text), pattern->port);
    }
}

static uint16_t default_port(const char *url)
{
    return text_starts_with(url, "http://") ? 80 : text_starts_with(url, "https://") ? 443 : 0;
}

/* Such as ANTHROPIC_BASE_URL=http://127.0.0.1:4000, or OLLAMA_HOST=localhost:11434. */
static void add_ports_of_variables(struct endpoint_list *list, const struct strings *environment)
{
    array_each(variable, environment) {
        const char *value = strchr(*variable, '=');
        uint16_t port = 0;
        _cleanup_free_ char *host = value && strchr(value, ':') ? host_split(++value, &port) : NULL;
        port = host ? port ?: default_port(value) : 0;
        if (port)
            add_if_allowed(list, host, port);
    }
}

static void add_proxies(struct endpoint_list *list, const struct strings *environment)
{
    _cleanup_(outer_proxies_free) struct outer_proxies proxies = {0};
    outer_proxies_load(&proxies, environment);
    for (size_t i = 0; i < PROXY_USES; i++) {
        if (outer_proxy_speaks_http(&proxies.by_use[i]))
            add_host(list, proxies.by_use[i].host, proxies.by_use[i].port);
    }
}

static void add_listener(struct endpoint_list *list, const struct address *address, uint16_t port)
{
    char text[ADDRESS_TEXT_MAX];
    if (address_is_loopback(address))
        add_if_allowed(list, address_format(address, text), port);
    if (!address_is_wildcard(address))
        return;

    if (!address_is_set(address))
        add_if_allowed(list, "::1", port);
    add_if_allowed(list, "127.0.0.1", port);
    array_each(pattern, list->allowed) {
        if (host_is_loopback(first_host(pattern, text)))
            add_if_allowed(list, first_host(pattern, text), port);
    }
}

/* /proc/net/tcp spells an address as 32-bit numbers, each in the machine's byte order. */
static struct address parse_table_address(struct slice digits)
{
    uint32_t words[4] = {0};
    size_t count = 0;
    for (; digits.len && count < ARRAY_SIZE(words); count++) {
        struct slice word = slice_take(&digits, 2 * sizeof(*words));
        for (size_t i = 0; i < word.len; i++)
            words[count] = words[count] << 4 | (uint32_t)hex_digit_value(word.data[i]);
    }
    struct address address;
    memcpy(address.bytes, words, sizeof(words));
    return count == 1 ? address_from_v4(words) : address;
}

/* The kernel lists the listeners first, so the connections, which may be many, are not read. */
static void add_listeners(struct endpoint_list *list, const char *path)
{
    FILE *table = fopen(path, "re");
    if (!table)
        return;
    char line[256], address[33], port[5], state[3];
    while (fgets(line, sizeof(line), table)) {
        if (sscanf(line, " %*[0-9]: %32[0-9A-F]:%4s %*s %2s", address, port, state) != 3)
            continue;
        if (strtoul(state, NULL, 16) != STATE_LISTEN)
            break;
        struct address local = parse_table_address(slice_of(address));
        add_listener(list, &local, strtoul(port, NULL, 16));
    }
    fclose(table);
}

static bool allows_any_loopback(const struct hosts *allowed)
{
    char text[ADDRESS_TEXT_MAX];
    array_each(pattern, allowed) {
        if (host_is_loopback(first_host(pattern, text)))
            return true;
    }
    return false;
}

void network_list_loopback(const struct rules *rules, const struct strings *environment,
                           struct strings *endpoints)
{
    struct endpoint_list list = {.allowed = &rules->allow, .endpoints = endpoints};
    if (access(RESOLVER_SETTINGS, F_OK))
        add_endpoint(&list, "127.0.0.1", DNS_SERVER_PORT);
    add_proxies(&list, environment);
    add_named_ports(&list);
    add_ports_of_variables(&list, environment);
    if (allows_any_loopback(list.allowed)) {
        add_listeners(&list, "/proc/net/tcp");
        add_listeners(&list, "/proc/net/tcp6");
    }
    if (list.left_out)
        log_warning("the sandbox reaches only the first %d ports on this machine's loopback: name "
                    "those that it needs, as in --allow localhost:8080",
                    ENDPOINTS_MAX);
}
