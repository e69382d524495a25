#include "protocols/http/websocket.h"

#include "protocols/http/parameters.h"
#include "protocols/parts/payload.h"

/* In a frame's first byte. */
#define FINAL 0x80
#define COMPRESSED 0x40
#define RESERVED 0x30
#define OPCODE 0x0f
/* In its second byte. */
#define MASKED 0x80
#define LENGTH 0x7f
#define LENGTH_16 126
#define LENGTH_64 127

#define MASK_SIZE 4
#define HEADER_MIN 2
#define HEADER_MAX (HEADER_MIN + 8 + MASK_SIZE)
#define UNMASKED_MAX 16384

enum opcode {
    OPCODE_CONTINUATION,
    OPCODE_TEXT,
    OPCODE_BINARY,
    OPCODE_CLOSE = 8,
    OPCODE_PING,
    OPCODE_PONG,
};

struct websocket {
    uint8_t header[HEADER_MAX];
    size_t header_len;
    uint64_t length, at;            /* of and in the frame's payload */
    struct stream_payload *target;  /* where that goes; NULL while a header is read */
    struct stream_payload *message; /* where a continuation frame goes; NULL between messages */
    struct stream_payload plain, deflated, control;
    /*
     * A hostile client can announce a mask and send the bytes unmasked, so they are also searched
     * as they were sent.
     */
    struct stream_payload as_sent;
    bool keeps_window; /* a compressed message may refer to earlier ones */
    bool is_open, out_of_sync;
};

/*
 * Whether compressed messages may refer to earlier ones. The server's answer is not seen, but it
 * can only forbid that, and never demand it.
 */
static bool may_keep_window(const struct http_head *head)
{
    bool keeps = true;
    array_each(field, &head->fields) {
        struct slice offers = field->value;
        while (slice_is(field->name, "sec-websocket-extensions") && offers.len) {
            keeps =
                !parameter_value(slice_cut(&offers, ','), ';', "client_no_context_takeover").data;
            if (keeps)
                return true;
        }
    }
    return keeps;
}

static bool asks_for_websocket(const struct http_head *head)
{
    struct slice protocols = head_find(head, head->has_line ? "upgrade" : ":protocol");
    return parameter_value(protocols, ',', "websocket").data;
}

struct websocket *websocket_new(const struct http_head *head)
{
    if (!asks_for_websocket(head))
        return NULL;
    struct part_label label = {PLACE_BODY, NULL, "websocket"};
    struct websocket *websocket = xalloc(sizeof(*websocket));
    *websocket = (struct websocket){
        .plain = {.label = label},
        .deflated = {.label = label, .codings = {{CODING_RAW_DEFLATE}, 1}},
        .control = {.label = label},
        .as_sent = {.label = {.place = PLACE_RAW}, .search_only = true},
        .keeps_window = may_keep_window(head),
    };
    return websocket;
}

void websocket_free(struct websocket **websocket)
{
    if (!*websocket)
        return;
    payload_free(&(*websocket)->plain);
    payload_free(&(*websocket)->deflated);
    payload_free(&(*websocket)->control);
    payload_free(&(*websocket)->as_sent);
    free(take_ptr(*websocket));
}

static bool is_control(uint8_t first)
{
    return (first & OPCODE) >= OPCODE_CLOSE;
}

static bool is_valid_first(uint8_t first)
{
    if (is_control(first))
        return (first & ~OPCODE) == FINAL && (first & OPCODE) <= OPCODE_PONG;
    return !(first & RESERVED) && (first & OPCODE) <= OPCODE_BINARY;
}

/* A client must mask each frame. No ASCII text passes for a frame, since it lacks that bit. */
static bool is_valid_second(uint8_t first, uint8_t second)
{
    return second & MASKED && (!is_control(first) || (second & LENGTH) < LENGTH_16);
}

static size_t header_size(const uint8_t *header)
{
    uint8_t length = header[1] & LENGTH;
    return HEADER_MIN + (length == LENGTH_64 ? 8 : length == LENGTH_16 ? 2 : 0) + MASK_SIZE;
}

static uint64_t payload_length(const uint8_t *header)
{
    size_t end = header_size(header) - MASK_SIZE;
    uint64_t length = end == HEADER_MIN ? header[1] & LENGTH : 0;
    for (size_t i = HEADER_MIN; i < end; i++)
        length = length << 8 | header[i];
    return length;
}

/* The sender drops the end of the empty block that closes each compressed message. */
static void end_message(struct websocket *websocket, struct part_sink *sink)
{
    struct stream_payload *message = take_ptr(websocket->message);
    if (message == &websocket->deflated)
        payload_add_implied(message, (struct slice){"\0\0\xff\xff", 4}, sink);
    if (message != &websocket->deflated || !websocket->keeps_window)
        payload_end_message(message, sink);
}

static void advance(struct websocket *websocket, uint64_t len, struct part_sink *sink)
{
    websocket->at += len;
    if (websocket->at < websocket->length)
        return;
    if (websocket->target == &websocket->control)
        payload_end_message(&websocket->control, sink);
    else if (websocket->header[0] & FINAL)
        end_message(websocket, sink);
    websocket->target = NULL;
    websocket->header_len = 0;
}

static void begin_frame(struct websocket *websocket, struct part_sink *sink)
{
    uint8_t first = websocket->header[0];
    bool continues = (first & OPCODE) == OPCODE_CONTINUATION && websocket->message;
    if (!is_control(first) && !continues)
        websocket->message = first & COMPRESSED ? &websocket->deflated : &websocket->plain;
    websocket->target = is_control(first) ? &websocket->control : websocket->message;
    websocket->is_open = (first & OPCODE) != OPCODE_CLOSE;
    websocket->length = payload_length(websocket->header);
    websocket->at = 0;
    advance(websocket, 0, sink);
}

static bool read_header(struct websocket *websocket, struct slice *bytes, struct part_sink *sink)
{
    uint8_t *header = websocket->header, next = bytes->data[0];
    if ((websocket->header_len == 0 && !is_valid_first(next)) ||
        (websocket->header_len == 1 && !is_valid_second(header[0], next)))
        return false;
    slice_take(bytes, 1);
    header[websocket->header_len++] = next;
    if (websocket->header_len > HEADER_MIN && websocket->header_len == header_size(header)) {
        payload_add(&websocket->as_sent, (struct slice){(char *)header, header_size(header)}, sink);
        begin_frame(websocket, sink);
    }
    return true;
}

/* The mask, repeated to fill a word, as it applies from the current place in the payload. */
static uint64_t current_mask(const struct websocket *websocket)
{
    const uint8_t *key = websocket->header + websocket->header_len - MASK_SIZE;
    uint8_t bytes[sizeof(uint64_t)];
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = key[(websocket->at + i) % MASK_SIZE];
    uint64_t mask;
    memcpy(&mask, bytes, sizeof(mask));
    return mask;
}

static void add_unmasked(struct stream_payload *target, struct slice piece, uint64_t mask,
                         struct part_sink *sink)
{
    uint64_t words[UNMASKED_MAX / sizeof(uint64_t)];
    size_t count = howmany(piece.len, sizeof(uint64_t));
    words[count - 1] = 0;
    memcpy(words, piece.data, piece.len);
    for (size_t i = 0; i < count; i++)
        words[i] ^= mask;
    payload_add(target, (struct slice){(char *)words, piece.len}, sink);
    explicit_bzero(words, piece.len);
}

static void read_payload(struct websocket *websocket, struct slice *bytes, struct part_sink *sink)
{
    struct slice piece = slice_take(bytes, MIN(websocket->length - websocket->at, UNMASKED_MAX));
    uint64_t mask = current_mask(websocket);
    if (mask) {
        payload_add(&websocket->as_sent, piece, sink);
        add_unmasked(websocket->target, piece, mask, sink);
    } else {
        payload_add(websocket->target, piece, sink);
    }
    advance(websocket, piece.len, sink);
}

/* Clients write whole frames, so after a gap a write that is nothing but frames is trusted. */
static bool is_whole_frames(struct slice bytes)
{
    while (bytes.len >= HEADER_MIN) {
        const uint8_t *header = (const uint8_t *)bytes.data;
        if (!is_valid_first(header[0]) || !is_valid_second(header[0], header[1]) ||
            slice_take(&bytes, header_size(header)).len < header_size(header) ||
            payload_length(header) > bytes.len)
            return false;
        slice_take(&bytes, payload_length(header));
    }
    return !bytes.len;
}

bool websocket_feed(struct websocket *websocket, struct slice *bytes, struct part_sink *sink)
{
    if (websocket->out_of_sync && bytes->len && is_whole_frames(*bytes))
        websocket->out_of_sync = false;
    if (websocket->out_of_sync) {
        sink_unread(sink, "bytes_lost");
        payload_add(&websocket->as_sent, slice_take(bytes, bytes->len), sink);
    }
    while (bytes->len) {
        if (websocket->target)
            read_payload(websocket, bytes, sink);
        else if (!read_header(websocket, bytes, sink))
            return false;
    }
    return true;
}

struct slice websocket_held(const struct websocket *websocket)
{
    return (struct slice){(const char *)websocket->header, websocket->header_len == 1};
}

bool websocket_is_open(const struct websocket *websocket)
{
    return websocket->is_open;
}

bool websocket_is_out_of_sync(const struct websocket *websocket)
{
    return websocket->out_of_sync;
}

void websocket_skip(struct websocket *websocket, uint64_t len, struct part_sink *sink)
{
    payload_skip(&websocket->as_sent, sink);
    if (websocket->target && len <= websocket->length - websocket->at) {
        payload_skip(websocket->target, sink);
        advance(websocket, len, sink);
        return;
    }
    websocket_end(websocket, sink);
    if (websocket->keeps_window)
        payload_skip(&websocket->deflated, sink);
    websocket->target = websocket->message = NULL;
    websocket->header_len = 0;
    websocket->out_of_sync = true;
}

void websocket_end(struct websocket *websocket, struct part_sink *sink)
{
    payload_end(&websocket->plain, sink);
    payload_end(&websocket->deflated, sink);
    payload_end(&websocket->control, sink);
    payload_end(&websocket->as_sent, sink);
}
