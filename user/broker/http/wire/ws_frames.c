#include "broker/http/wire/ws_frames.h"

#include <errno.h>
#include <sodium.h>

#include "base/text.h"

/* In a frame's first byte. */
#define FINAL_BIT 0x80
#define RESERVED_BITS 0x70
#define OPCODE_BITS 0x0f
/* In its second. */
#define MASK_BIT 0x80
#define LENGTH_BITS 0x7f
#define LENGTH_IN_2_BYTES 126
#define LENGTH_IN_8_BYTES 127

#define MASK_SIZE 4
#define FRAME_HEADER_MAX (2 + 8 + MASK_SIZE)

/* PIECE_BYTES stands for a continuation. */
static const uint8_t opcodes[] = {
    [PIECE_BYTES] = 0, [PIECE_TEXT] = 1, [PIECE_BINARY] = 2,
    [PIECE_CLOSE] = 8, [PIECE_PING] = 9, [PIECE_PONG] = 10,
};

static bool is_control(enum piece_type type)
{
    return opcodes[type] >= opcodes[PIECE_CLOSE];
}

static size_t extended_length_size(uint8_t length)
{
    return length == LENGTH_IN_8_BYTES ? 8 : length == LENGTH_IN_2_BYTES ? 2 : 0;
}

/* offset is that of the first byte within its frame. */
static void apply_mask(char *to, struct slice from, const uint8_t *mask, size_t offset)
{
    uint8_t pattern[sizeof(uint64_t)];
    for (size_t i = 0; i < sizeof(pattern); i++)
        pattern[i] = mask[(offset + i) % MASK_SIZE];
    uint64_t wide, word;
    memcpy(&wide, pattern, sizeof(wide));
    size_t at = 0;
    for (; at + sizeof(word) <= from.len; at += sizeof(word)) {
        memcpy(&word, from.data + at, sizeof(word));
        word ^= wide;
        memcpy(to + at, &word, sizeof(word));
    }
    for (; at < from.len; at++)
        to[at] = (char)(from.data[at] ^ pattern[at % sizeof(pattern)]);
}

static int check_frame(struct ws_reader *reader, uint8_t opcode, size_t limit)
{
    const uint8_t *known = memchr(opcodes, opcode, sizeof(opcodes));
    if (!known)
        return -EPROTO;
    enum piece_type type = reader->frame_type = known - opcodes;
    if (is_control(type))
        return reader->is_final && reader->frame_len <= WS_CONTROL_MAX ? 0 : -EPROTO;
    if ((type == PIECE_BYTES) == (reader->message_type == PIECE_BYTES))
        return -EPROTO;
    if (type != PIECE_BYTES)
        reader->message_type = type;
    bool fits = reader->frame_len <= limit && reader->message.len + reader->frame_len <= limit;
    return fits ? 0 : -EMSGSIZE;
}

/* Leaves in_frame false if the header has not all come. */
static int read_header(struct ws_reader *reader, struct slice *input, size_t limit)
{
    const uint8_t *header = (const uint8_t *)input->data;
    if (input->len < 2)
        return 0;
    /* No extension is offered, so no reserved bit has a meaning. */
    if ((header[0] & RESERVED_BITS) || (bool)(header[1] & MASK_BIT) != reader->expects_mask)
        return -EPROTO;
    size_t extended = extended_length_size(header[1] & LENGTH_BITS);
    size_t size = 2 + extended + (reader->expects_mask ? MASK_SIZE : 0);
    if (input->len < size)
        return 0;

    reader->frame_len = extended ? 0 : header[1] & LENGTH_BITS;
    for (size_t i = 0; i < extended; i++)
        reader->frame_len = reader->frame_len << 8 | header[2 + i];
    if (reader->expects_mask)
        memcpy(reader->mask, header + size - MASK_SIZE, MASK_SIZE);
    reader->is_final = header[0] & FINAL_BIT;
    reader->frame_read = 0;
    reader->in_frame = true;
    *input = slice_from(*input, size);
    return check_frame(reader, header[0] & OPCODE_BITS, limit);
}

/* Returns whether a piece is complete. */
static bool read_payload(struct ws_reader *reader, struct slice *input, struct data_piece *piece)
{
    bool in_control = is_control(reader->frame_type);
    struct buffer *payload = in_control ? &reader->control : &reader->message;
    struct slice part = slice_take(input, reader->frame_len - reader->frame_read);
    apply_mask(buffer_extend(payload, part.len), part, reader->mask, reader->frame_read);
    reader->frame_read += part.len;
    reader->in_frame = reader->frame_read < reader->frame_len;
    if (reader->in_frame || !reader->is_final)
        return false;

    piece->type = in_control ? reader->frame_type : reader->message_type;
    piece->bytes = slice_of_buffer(payload);
    reader->lent = payload;
    if (!in_control)
        reader->message_type = PIECE_BYTES;
    return true;
}

int ws_read(struct ws_reader *reader, struct slice *input, size_t limit, struct data_piece *piece)
{
    if (reader->lent)
        buffer_free(take_ptr(reader->lent));
    do {
        int err = reader->in_frame ? 0 : read_header(reader, input, limit);
        if (err || !reader->in_frame)
            return err;
        if (read_payload(reader, input, piece))
            return 1;
    } while (input->len);
    return 0;
}

void ws_reader_free(struct ws_reader *reader)
{
    buffer_free(&reader->message);
    buffer_free(&reader->control);
}

static void write_masked(struct byte_queue *out, struct slice payload, const uint8_t *mask)
{
    /* Its size is a multiple of the mask's. */
    char masked[4096];
    while (payload.len) {
        struct slice part = slice_take(&payload, sizeof(masked));
        apply_mask(masked, part, mask, 0);
        byte_queue_add(out, (struct slice){masked, part.len});
    }
}

void ws_write(struct byte_queue *out, struct data_piece piece, bool masks)
{
    if (is_control(piece.type))
        piece.bytes.len = MIN(piece.bytes.len, WS_CONTROL_MAX);
    uint64_t len = piece.bytes.len;
    uint8_t length = len > UINT16_MAX           ? LENGTH_IN_8_BYTES
                     : len >= LENGTH_IN_2_BYTES ? LENGTH_IN_2_BYTES
                                                : len;
    uint8_t header[FRAME_HEADER_MAX] = {FINAL_BIT | opcodes[piece.type],
                                        (masks ? MASK_BIT : 0) | length};
    size_t size = 2;
    for (size_t left = extended_length_size(length); left--;)
        header[size++] = len >> (8 * left);
    if (masks)
        randombytes_buf(header + size, MASK_SIZE);

    byte_queue_add(out, (struct slice){(char *)header, size + (masks ? MASK_SIZE : 0)});
    if (masks)
        write_masked(out, piece.bytes, header + size);
    else
        byte_queue_add(out, piece.bytes);
}

void ws_write_close(struct byte_queue *out, uint16_t code, const char *reason)
{
    char payload[WS_CONTROL_MAX] = {(char)(code >> 8), (char)code};
    size_t len = utf8_prefix_len(reason, sizeof(payload) - sizeof(code));
    memcpy(payload + sizeof(code), reason, len);
    ws_write(out, (struct data_piece){PIECE_CLOSE, {payload, sizeof(code) + len}}, false);
}
