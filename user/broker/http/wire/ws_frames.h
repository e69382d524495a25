/* Reads WebSocket frames into whole messages, and writes each message as one frame (RFC 6455). */
#pragma once

#include "broker/exchange/exchange.h"
#include "broker/http/io/byte_queue.h"

#define WS_CONTROL_MAX 125

/* A zeroed reader is ready, for frames from a server. */
struct ws_reader {
    bool expects_mask;            /* frames from a client have one */
    enum piece_type message_type; /* PIECE_BYTES between messages */
    struct buffer message;
    struct buffer control; /* a control frame may come between a message's fragments */
    struct buffer *lent;   /* the one that the latest piece points into */

    bool in_frame;
    bool is_final;
    enum piece_type frame_type;
    uint64_t frame_len, frame_read;
    uint8_t mask[4];
};

/*
 * Takes from the input. Returns 1 with a piece, which lasts until the next call, and 0 if the input
 * that is left is too short. Returns -EPROTO for a bad frame, and -EMSGSIZE for a message of more
 * than limit bytes.
 */
int ws_read(struct ws_reader *reader, struct slice *input, size_t limit, struct data_piece *piece);
void ws_reader_free(struct ws_reader *reader);

void ws_write(struct byte_queue *out, struct data_piece piece, bool masks);
/* Writes a server's close frame, with as much of the reason as fits. */
void ws_write_close(struct byte_queue *out, uint16_t code, const char *reason);
