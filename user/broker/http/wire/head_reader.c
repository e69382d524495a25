#include "broker/http/wire/head_reader.h"

#include <strings.h>

#include "base/text.h"
#include "broker/http/io/bounds.h"

/* More digits could overflow. */
#define NUMBER_DIGITS_MAX 18

const struct refusal head_too_large = {
    431, "too_large", "The request's headers are over 64 KiB, or there are more than 256.", 0};
static const struct refusal two_hosts = {400, "bad_request", "The request names its host twice.",
                                         0};
static const struct refusal unclear_length = {
    400, "bad_request", "The length of the request's body can be read in two ways.", 0};
static const struct refusal unknown_transfer_coding = {
    400, "bad_request", "The request has a Transfer-Encoding other than one \"chunked\".", 0};
static const struct refusal misplaced_trailer = {
    400, "bad_request", "The request has a trailer that is valid only as a header.", 0};

void head_reader_fail(struct head_reader *reader, const struct refusal *fault)
{
    reader->fault = reader->fault ?: fault;
}

/* Returns -1 unless the text is all digits. */
static int64_t parse_decimal(struct slice text)
{
    if (!text.len || text.len > NUMBER_DIGITS_MAX || !slice_has_only(text, DIGITS))
        return -1;
    int64_t number = 0;
    for (size_t i = 0; i < text.len; i++)
        number = number * 10 + (text.data[i] - '0');
    return number;
}

/* Removes and returns the first item of a list with commas. */
static struct slice next_item(struct slice *list)
{
    return slice_trim_ascii(slice_cut(list, ','));
}

static bool has_item(struct slice list, const char *item)
{
    while (list.len) {
        if (slice_is(next_item(&list), item))
            return true;
    }
    return false;
}

/* HTTP/2 allows Host beside :authority, if the two agree. */
static void on_host(struct head_reader *reader, struct slice value)
{
    char **authority = &reader->message.authority;
    if (!reader->is_request)
        return;
    if (reader->has_host || (*authority && !slice_is(value, *authority)))
        head_reader_fail(reader, &two_hosts);
    else if (!*authority)
        message_text_replace(authority, value);
    reader->has_host = true;
}

static void on_content_length(struct head_reader *reader, struct slice value)
{
    int64_t length = parse_decimal(value);
    if (length < 0 || reader->message.length != LENGTH_UNKNOWN)
        head_reader_fail(reader, &unclear_length);
    else
        reader->message.length = length;
}

static void on_transfer_encoding(struct head_reader *reader, struct slice value)
{
    if (reader->is_chunked || !slice_is(value, "chunked"))
        head_reader_fail(reader, &unknown_transfer_coding);
    reader->is_chunked = true;
}

static void on_connection(struct head_reader *reader, struct slice value)
{
    if (slice_is_any(value, "keep-alive|close|upgrade"))
        return;
    _cleanup_free_ char *earlier = reader->nominated;
    reader->nominated = xformat("%s,%.*s", earlier ?: "", (int)value.len, value.data);
}

static void on_keep_alive(struct head_reader *reader, struct slice value)
{
    while (value.len) {
        struct slice item = next_item(&value);
        if (slice_skip(&item, "timeout="))
            reader->keep_alive_s = MIN(MAX(parse_decimal(item), 0), HTTP1_IDLE_S);
    }
}

/* An offer of any other protocol is ignored, as HTTP allows: the proxy could not read it. */
static void on_upgrade(struct head_reader *reader, struct slice value)
{
    reader->names_websocket |= has_item(value, "websocket");
}

static void on_expect(struct head_reader *reader, struct slice value)
{
    reader->expects_continue |= slice_is(value, "100-continue");
}

/* The proxy does pass trailers on, and a gRPC server wants to be told so. */
static void on_te(struct head_reader *reader, struct slice value)
{
    if (reader->is_request && has_item(value, "trailers"))
        fields_set(&reader->message.headers, "te", "trailers");
}

static void on_proxy_login(struct head_reader *reader, struct slice value)
{
    message_text_replace(&reader->proxy_login, value);
}

#define FIELD(name, handler)            \
    {                                   \
        name, sizeof(name) - 1, handler \
    }

/* The fields that are not passed on. */
static const struct own_field {
    const char *name;
    size_t len;
    void (*handler)(struct head_reader *reader, struct slice value);
} own_fields[] = {
    FIELD("host", on_host),
    FIELD("content-length", on_content_length),
    FIELD("transfer-encoding", on_transfer_encoding),
    FIELD("connection", on_connection),
    FIELD("keep-alive", on_keep_alive),
    FIELD("upgrade", on_upgrade),
    FIELD("expect", on_expect),
    FIELD("te", on_te),
    FIELD("proxy-connection", NULL),
    FIELD("proxy-authorization", on_proxy_login),
    FIELD("http2-settings", NULL),
    /* It would send the client to HTTP/3, and the sandbox has no UDP. */
    FIELD("alt-svc", NULL),
};

static const struct own_field *find_own_field(struct slice name)
{
    for (const struct own_field *own = own_fields; own < own_fields + ARRAY_SIZE(own_fields);
         own++) {
        if (own->len == name.len && !strncasecmp(own->name, name.data, name.len))
            return own;
    }
    return NULL;
}

/* Some servers merge trailers into the headers, after the filters have judged those. */
static void add_trailer(struct head_reader *reader, struct slice name, struct slice value)
{
    bool is_header = find_own_field(name) ||
                     slice_is_any(name, "authorization|cookie|content-type|content-encoding");
    if (!is_header)
        fields_add(&reader->message.trailers, name, value);
    else if (reader->is_request)
        head_reader_fail(reader, &misplaced_trailer);
}

void head_reader_add(struct head_reader *reader, struct slice name, struct slice value)
{
    reader->size += name.len + value.len + FIELD_OVERHEAD;
    if (reader->size > HEAD_SIZE_MAX || ++reader->count > HEAD_FIELDS_MAX) {
        head_reader_fail(reader, &head_too_large);
        return;
    }
    value = slice_trim_ascii(value);
    if (reader->in_trailers) {
        add_trailer(reader, name, value);
        return;
    }
    const struct own_field *own = find_own_field(name);
    if (!own)
        fields_add(&reader->message.headers, name, value);
    else if (own->handler)
        own->handler(reader, value);
}

static void remove_nominated(struct head_reader *reader)
{
    for (struct slice list = slice_of(reader->nominated); list.len;) {
        struct slice item = next_item(&list);
        if (item.len && !find_own_field(item)) {
            _cleanup_free_ char *name = xmemdup(item.data, item.len);
            fields_remove(&reader->message.headers, name);
        }
    }
}

void head_reader_finish(struct head_reader *reader)
{
    if (reader->is_chunked && reader->message.length != LENGTH_UNKNOWN)
        head_reader_fail(reader, &unclear_length);
    if (reader->nominated)
        remove_nominated(reader);
    reader->in_trailers = true;
    reader->size = reader->count = 0;
}

void head_reader_take(struct head_reader *reader, struct http_message *message)
{
    *message = reader->message;
    reader->message = (struct http_message){0};
}

void head_reader_reset(struct head_reader *reader, bool is_request)
{
    head_reader_free(reader);
    *reader = (struct head_reader){.message.length = LENGTH_UNKNOWN, .is_request = is_request};
}

void head_reader_free(struct head_reader *reader)
{
    message_free(&reader->message);
    free(take_ptr(reader->nominated));
    text_wipe(&reader->proxy_login);
}
