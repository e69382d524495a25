#include "protocols/http/chunks.h"

static void end_size_line(struct chunks *chunks)
{
    chunks->state = chunks->left ? CHUNKS_DATA : CHUNKS_TRAILER_START;
    chunks->digit_count = 0;
}

/* Digits that turn out to be no size are given back, since they may be the start of a value. */
static struct slice take_size(struct chunks *chunks, struct slice *bytes)
{
    char c = bytes->data[0];
    int digit = hex_digit_value(c);
    if (digit >= 0 && chunks->digit_count < CHUNK_DIGITS_MAX) {
        chunks->digits[chunks->digit_count++] = c;
        chunks->left = chunks->left * 16 + digit;
    } else if (c == ';' && chunks->digit_count) {
        chunks->state = CHUNKS_EXTENSION;
    } else if (c == '\n' && chunks->digit_count) {
        end_size_line(chunks);
    } else if (c != '\r') {
        chunks->state = CHUNKS_BROKEN;
        return (struct slice){chunks->digits, chunks->digit_count};
    }
    slice_take(bytes, 1);
    return (struct slice){0};
}

static void take_line_break(struct chunks *chunks, struct slice *bytes, enum chunks_state after,
                            enum chunks_state otherwise)
{
    if (slice_skip(bytes, "\n"))
        chunks->state = after;
    else if (!slice_skip(bytes, "\r"))
        chunks->state = otherwise;
}

static struct slice take_extra(struct chunks *chunks, struct slice *bytes)
{
    struct slice line = slice_take_line(bytes);
    if (line.data[line.len - 1] != '\n')
        return line;
    if (chunks->state == CHUNKS_EXTENSION)
        end_size_line(chunks);
    else
        chunks->state = CHUNKS_TRAILER_START;
    return line;
}

struct chunk_piece chunks_take(struct chunks *chunks, struct slice *bytes)
{
    struct chunk_piece piece = {0};
    switch (chunks->state) {
    case CHUNKS_SIZE:
        piece.data = take_size(chunks, bytes);
        break;
    case CHUNKS_DATA:
        piece.data = slice_take(bytes, chunks->left);
        chunks_skip(chunks, piece.data.len);
        break;
    case CHUNKS_DATA_END:
        take_line_break(chunks, bytes, CHUNKS_SIZE, CHUNKS_BROKEN);
        break;
    case CHUNKS_TRAILER_START:
        take_line_break(chunks, bytes, CHUNKS_DONE, CHUNKS_TRAILER);
        break;
    case CHUNKS_EXTENSION:
    case CHUNKS_TRAILER:
        piece.extra = take_extra(chunks, bytes);
        break;
    case CHUNKS_DONE:
    case CHUNKS_BROKEN:
        piece.data = slice_take(bytes, bytes->len);
        break;
    }
    return piece;
}

void chunks_skip(struct chunks *chunks, uint64_t len)
{
    if (chunks->state != CHUNKS_DATA || len > chunks->left) {
        chunks->state = CHUNKS_BROKEN;
        return;
    }
    chunks->left -= len;
    if (!chunks->left)
        chunks->state = CHUNKS_DATA_END;
}
