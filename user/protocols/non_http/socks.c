/* A SOCKS 4, 4a or 5 handshake (RFC 1928, RFC 1929). Its request is reported as a CONNECT. */
#include <arpa/inet.h>

#include "protocols/non_http/non_http.h"
#include "protocols/wire.h"

#define VERSION_4 4
#define VERSION_5 5
#define VERSION_LOGIN 1
#define COMMAND_CONNECT 1
#define METHODS_MAX 16
/* More than the longest message, which has two strings of 255 bytes. */
#define MESSAGE_MAX 528

enum address_type {
    ADDRESS_IPV4 = 1,
    ADDRESS_NAME = 3,
    ADDRESS_IPV6 = 4
};

struct socks {
    bool greeted;       /* version 5: a login or the request comes next */
    struct buffer held; /* a message that is not whole yet */
    size_t flushed;     /* how much of that message has been added to the raw payload */
};

struct socks_message {
    struct slice methods, user, password;
    enum address_type type; /* 0 if the message is no request */
    struct slice address;
    uint16_t port;
};

static struct slice slice_of_wire(struct wire wire)
{
    return (struct slice){(const char *)wire.data, wire.len};
}

/* In each of these, a field that has not come yet counts as valid. Reading past the end sets
 * wire->overrun. */
static bool expect(struct wire *wire, uint8_t value)
{
    return wire_number(wire, 1) == value || wire->overrun;
}

static struct slice take_string(struct wire *wire)
{
    const char *start = (const char *)wire->data + wire->at;
    struct slice string = {start, strnlen(start, wire->len - wire->at)};
    wire_take(wire, string.len + 1);
    return string;
}

static bool parse_request_4(struct wire *wire, struct socks_message *message)
{
    if (!expect(wire, COMMAND_CONNECT))
        return false;
    message->port = wire_number(wire, 2);
    if (!message->port && !wire->overrun)
        return false;
    message->type = ADDRESS_IPV4;
    message->address = slice_of_wire(wire_take(wire, sizeof(struct in_addr)));
    message->user = take_string(wire);
    /* In version 4a, the address 0.0.0.x says that a name follows. */
    if (!wire->overrun && memcmp(message->address.data, "\0\0\0", 3) == 0) {
        message->type = ADDRESS_NAME;
        message->address = take_string(wire);
    }
    return true;
}

static bool parse_greeting(struct wire *wire, struct socks_message *message)
{
    size_t count = wire_number(wire, 1);
    if (!wire->overrun && (!count || count > METHODS_MAX))
        return false;
    message->methods = slice_of_wire(wire_take(wire, count));
    return true;
}

static bool parse_login(struct wire *wire, struct socks_message *message)
{
    message->user = slice_of_wire(wire_vector(wire, 1));
    message->password = slice_of_wire(wire_vector(wire, 1));
    return true;
}

static bool parse_request_5(struct wire *wire, struct socks_message *message)
{
    if (!expect(wire, COMMAND_CONNECT) || !expect(wire, 0))
        return false;
    message->type = wire_number(wire, 1);
    if (message->type == ADDRESS_IPV4)
        message->address = slice_of_wire(wire_take(wire, sizeof(struct in_addr)));
    else if (message->type == ADDRESS_IPV6)
        message->address = slice_of_wire(wire_take(wire, sizeof(struct in6_addr)));
    else if (message->type == ADDRESS_NAME)
        message->address = slice_of_wire(wire_vector(wire, 1));
    else
        return wire->overrun;
    message->port = wire_number(wire, 2);
    return true;
}

static bool parse(bool greeted, struct wire *wire, struct socks_message *message)
{
    uint8_t version = wire_number(wire, 1);
    if (!greeted && version == VERSION_4)
        return parse_request_4(wire, message);
    if (!greeted)
        return version == VERSION_5 && parse_greeting(wire, message);
    if (version == VERSION_LOGIN)
        return parse_login(wire, message);
    return version == VERSION_5 && parse_request_5(wire, message);
}

static void format_target(const struct socks_message *message, struct buffer *out)
{
    char text[INET6_ADDRSTRLEN];
    struct slice host = message->address;
    if (message->type != ADDRESS_NAME) {
        inet_ntop(message->type == ADDRESS_IPV4 ? AF_INET : AF_INET6, host.data, text,
                  sizeof(text));
        host = (struct slice){text, strlen(text)};
    }
    bool needs_brackets = memchr(host.data, ':', host.len) && host.data[0] != '[';
    buffer_add_text(out, needs_brackets ? "[" : "");
    /* A NUL would cut the name short, and the rest could pass for another host. */
    for (size_t i = 0; i < host.len; i++)
        buffer_add_char(out, host.data[i] ?: '?');
    buffer_format(out, "%s:%u", needs_brackets ? "]" : "", message->port);
}

static void announce(const struct socks_message *message, struct part_sink *sink)
{
    _cleanup_(buffer_free) struct buffer target = {0};
    format_target(message, &target);
    struct http_request request = {.method = "CONNECT", .path = "", .proxy_for = target.data};
    request_announce(&request, sink);
    /*
     * An address looks random, so it is not inspected for blobs. It is still emitted, since 16
     * bytes can hold a piece of a value.
     */
    if (message->type == ADDRESS_NAME)
        sink_emit_and_inspect(sink, (struct part_label){.place = PLACE_URL}, message->address);
    else
        sink_emit_new(sink, (struct part_label){.place = PLACE_RAW}, message->address);
}

static void emit(const struct socks_message *message, struct part_sink *sink)
{
    struct part_label login = {PLACE_HEADER, "proxy-authorization", NULL};
    if (message->type)
        announce(message, sink);
    sink_emit_and_inspect(sink, (struct part_label){.place = PLACE_RAW}, message->methods);
    sink_emit_and_inspect(sink, login, message->user);
    sink_emit_and_inspect(sink, login, message->password);
}

static bool socks_starts(struct slice bytes)
{
    return *bytes.data == VERSION_4 || *bytes.data == VERSION_5;
}

static void socks_release(void *state)
{
    struct socks *socks = state;
    buffer_free(&socks->held);
    socks->flushed = 0;
}

/* Reads one message, or as much of it as has come. */
static enum non_http_status socks_feed(void *state, struct slice *bytes,
                                       _unused_ struct stream_payload *raw, struct part_sink *sink)
{
    struct socks *socks = state;
    size_t before = socks->held.len;
    buffer_add(&socks->held, bytes->data, MIN(bytes->len, MESSAGE_MAX - before));
    struct wire wire = {.data = (const uint8_t *)socks->held.data, .len = socks->held.len};
    struct socks_message message = {0};
    if (!parse(socks->greeted, &wire, &message) || (wire.overrun && wire.len == MESSAGE_MAX)) {
        buffer_truncate(&socks->held, before);
        return NON_HTTP_OVER;
    }
    slice_take(bytes, wire.at - before);
    if (wire.overrun)
        return NON_HTTP_CONTINUES;

    emit(&message, sink);
    socks_release(socks);
    socks->greeted = true;
    return message.type ? NON_HTTP_TUNNEL : NON_HTTP_CONTINUES;
}

/* The message stays held, so that it is still understood if its end comes. */
static void socks_flush(void *state, struct stream_payload *raw, struct part_sink *sink)
{
    struct socks *socks = state;
    payload_add(raw, slice_from(slice_of_buffer(&socks->held), socks->flushed), sink);
    socks->flushed = socks->held.len;
}

static bool socks_is_waiting(const void *state)
{
    const struct socks *socks = state;
    return socks->held.len > socks->flushed;
}

const struct non_http_protocol socks_protocol = {
    .state_size = sizeof(struct socks),
    .starts = socks_starts,
    .feed = socks_feed,
    .flush = socks_flush,
    .is_waiting = socks_is_waiting,
    .release = socks_release,
};
