#include "broker/net/tunnel.h"

#include <errno.h>
#include <stdio.h>

#include "base/slice.h"
#include "base/text.h"
#include "broker/net/addresses.h"

#define RESPONSE_MAX 16384
#define STATUS_AT (sizeof("HTTP/1.1 ") - 1)
#define STATUS_LOGIN_NEEDED 407
#define LOGIN_PROBLEM "did not accept the login"

/* RFC 1928, and RFC 1929 for the login. */
enum {
    SOCKS_VERSION = 5,
    SOCKS_LOGIN_VERSION = 1,
    SOCKS_METHOD_NONE = 0,
    SOCKS_METHOD_PASSWORD = 2,
    SOCKS_CONNECT = 1,
    SOCKS_TYPE_V4 = 1,
    SOCKS_TYPE_NAME = 3,
    SOCKS_TYPE_V6 = 4,
    SOCKS_SHORT_REPLY = 2,
    SOCKS_REPLY_HEAD = 4,
};

enum {
    SOCKS4_VERSION = 4,
    SOCKS4_GRANTED = 90,
    SOCKS4_REPLY = 8,
};

#define add_bytes(buffer, ...) \
    buffer_add(buffer, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static int fail(struct proxy_tunnel *tunnel, const char *problem)
{
    snprintf(tunnel->problem, sizeof(tunnel->problem), "%s", problem);
    return -EPROTO;
}

static int fail_with_code(struct proxy_tunnel *tunnel, const char *what, unsigned code)
{
    snprintf(tunnel->problem, sizeof(tunnel->problem), "answered with %s %u", what, code);
    return -EPROTO;
}

static int read_http_response(struct proxy_tunnel *tunnel)
{
    struct slice response = slice_of_buffer(&tunnel->in);
    if (response.len <= STATUS_AT)
        return (int)(STATUS_AT + 1 - response.len);
    if (!slice_starts(response, "HTTP/1.") || response.len > RESPONSE_MAX)
        return fail(tunnel, "did not answer in HTTP");
    if (!slice_is(slice_tail(response, 3), "\n\r\n") && !slice_is(slice_tail(response, 2), "\n\n"))
        return 1;

    unsigned status = strtoul(response.data + STATUS_AT, NULL, 10);
    if (status == STATUS_LOGIN_NEEDED)
        return fail(tunnel, LOGIN_PROBLEM);
    return status / 100 == 2 ? 0 : fail_with_code(tunnel, "status", status);
}

static void ask_with_connect(struct proxy_tunnel *tunnel)
{
    _cleanup_(buffer_free) struct buffer target = {0};
    format_endpoint(&target, tunnel->host, tunnel->port);
    buffer_format(&tunnel->out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", target.data, target.data);
    if (tunnel->proxy->authorization.len)
        buffer_format(&tunnel->out, "Proxy-Authorization: %s\r\n",
                      tunnel->proxy->authorization.data);
    buffer_add_text(&tunnel->out, "\r\n");
    tunnel->stage = read_http_response;
}

static int missing(const struct proxy_tunnel *tunnel, size_t len)
{
    return (int)(len - MIN(len, tunnel->in.len));
}

static int read_socks_reply(struct proxy_tunnel *tunnel)
{
    if (missing(tunnel, SOCKS_REPLY_HEAD + 1))
        return missing(tunnel, SOCKS_REPLY_HEAD + 1);
    const uint8_t *reply = (uint8_t *)tunnel->in.data;
    if (reply[1])
        return fail_with_code(tunnel, "SOCKS error", reply[1]);
    size_t address_len = reply[3] == SOCKS_TYPE_V4   ? sizeof(struct in_addr)
                         : reply[3] == SOCKS_TYPE_V6 ? sizeof(struct in6_addr)
                                                     : 1 + (size_t)reply[SOCKS_REPLY_HEAD];
    return missing(tunnel, SOCKS_REPLY_HEAD + address_len + sizeof(tunnel->port));
}

static void add_counted(struct buffer *out, struct slice text)
{
    text.len = MIN(text.len, UINT8_MAX);
    add_bytes(out, text.len);
    buffer_add(out, text.data, text.len);
}

static int enter_stage(struct proxy_tunnel *tunnel, int (*stage)(struct proxy_tunnel *tunnel))
{
    buffer_truncate(&tunnel->in, 0);
    tunnel->stage = stage;
    return stage(tunnel);
}

static int ask_socks_to_connect(struct proxy_tunnel *tunnel)
{
    struct address address;
    add_bytes(&tunnel->out, SOCKS_VERSION, SOCKS_CONNECT, 0);
    if (!address_parse(&address, tunnel->host)) {
        add_bytes(&tunnel->out, SOCKS_TYPE_NAME);
        add_counted(&tunnel->out, slice_of(tunnel->host));
    } else if (address_is_v4(&address)) {
        add_bytes(&tunnel->out, SOCKS_TYPE_V4);
        buffer_add(&tunnel->out, address_v4_bytes(&address), sizeof(struct in_addr));
    } else {
        add_bytes(&tunnel->out, SOCKS_TYPE_V6);
        buffer_add(&tunnel->out, address.bytes, sizeof(address.bytes));
    }
    add_bytes(&tunnel->out, tunnel->port >> 8, tunnel->port & UINT8_MAX);
    return enter_stage(tunnel, read_socks_reply);
}

static int read_socks_login(struct proxy_tunnel *tunnel)
{
    if (missing(tunnel, SOCKS_SHORT_REPLY))
        return missing(tunnel, SOCKS_SHORT_REPLY);
    return tunnel->in.data[1] ? fail(tunnel, LOGIN_PROBLEM) : ask_socks_to_connect(tunnel);
}

static int read_socks_method(struct proxy_tunnel *tunnel)
{
    if (missing(tunnel, SOCKS_SHORT_REPLY))
        return missing(tunnel, SOCKS_SHORT_REPLY);
    if (tunnel->in.data[0] != SOCKS_VERSION)
        return fail(tunnel, "did not answer in SOCKS 5");
    if (tunnel->in.data[1] == SOCKS_METHOD_NONE)
        return ask_socks_to_connect(tunnel);
    if (tunnel->in.data[1] != SOCKS_METHOD_PASSWORD)
        return fail(tunnel, LOGIN_PROBLEM);

    add_bytes(&tunnel->out, SOCKS_LOGIN_VERSION);
    add_counted(&tunnel->out, slice_of_buffer(&tunnel->proxy->user));
    add_counted(&tunnel->out, slice_of_buffer(&tunnel->proxy->password));
    return enter_stage(tunnel, read_socks_login);
}

static void greet_socks(struct proxy_tunnel *tunnel)
{
    if (tunnel->proxy->user.len)
        add_bytes(&tunnel->out, SOCKS_VERSION, 2, SOCKS_METHOD_NONE, SOCKS_METHOD_PASSWORD);
    else
        add_bytes(&tunnel->out, SOCKS_VERSION, 1, SOCKS_METHOD_NONE);
    tunnel->stage = read_socks_method;
}

static int read_socks4_reply(struct proxy_tunnel *tunnel)
{
    if (missing(tunnel, SOCKS4_REPLY))
        return missing(tunnel, SOCKS4_REPLY);
    uint8_t result = tunnel->in.data[1];
    return result == SOCKS4_GRANTED ? 0 : fail_with_code(tunnel, "SOCKS error", result);
}

/* In SOCKS 4a, the address 0.0.0.1 says that a name follows. */
static void ask_socks4(struct proxy_tunnel *tunnel)
{
    struct address address;
    bool by_name = !address_parse(&address, tunnel->host) || !address_is_v4(&address);
    if (by_name)
        address = address_constant("0.0.0.1");
    add_bytes(&tunnel->out, SOCKS4_VERSION, SOCKS_CONNECT, tunnel->port >> 8,
              tunnel->port & UINT8_MAX);
    buffer_add(&tunnel->out, address_v4_bytes(&address), sizeof(struct in_addr));
    buffer_format(&tunnel->out, "%s%c", buffer_text(&tunnel->proxy->user), '\0');
    if (by_name)
        buffer_add(&tunnel->out, tunnel->host, strlen(tunnel->host) + 1);
    tunnel->stage = read_socks4_reply;
}

void tunnel_begin(struct proxy_tunnel *tunnel, const struct outer_proxy *proxy, const char *host,
                  uint16_t port)
{
    *tunnel = (struct proxy_tunnel){.proxy = proxy, .host = host, .port = port};
    if (outer_proxy_speaks_http(proxy))
        ask_with_connect(tunnel);
    else if (proxy->scheme == PROXY_SOCKS5)
        greet_socks(tunnel);
    else
        ask_socks4(tunnel);
}

int tunnel_advance(struct proxy_tunnel *tunnel)
{
    return tunnel->stage(tunnel);
}

void tunnel_free(struct proxy_tunnel *tunnel)
{
    buffer_free(&tunnel->out);
    buffer_free(&tunnel->in);
}
