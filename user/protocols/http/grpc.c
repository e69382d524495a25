#include "protocols/http/grpc.h"

#include "protocols/wire.h"

#define FLAG_COMPRESSED 1

static void advance(struct grpc *grpc, struct stream_payload *payload, uint64_t len,
                    struct part_sink *sink)
{
    grpc->left -= len;
    if (grpc->left)
        return;
    payload_end_message(payload, sink);
    payload->codings.count = 0;
}

static void read_prefix(struct grpc *grpc, struct stream_payload *payload, struct slice *bytes)
{
    if (!grpc->prefix_len && (uint8_t)bytes->data[0] > FLAG_COMPRESSED) {
        grpc->out_of_sync = true;
        return;
    }
    grpc->prefix[grpc->prefix_len++] = slice_take(bytes, 1).data[0];
    if (grpc->prefix_len < GRPC_PREFIX_SIZE)
        return;

    struct wire wire = {.data = grpc->prefix, .len = GRPC_PREFIX_SIZE};
    bool compressed = wire_number(&wire, 1);
    grpc->left = wire_number(&wire, 4);
    grpc->prefix_len = 0;
    if (compressed && grpc->left)
        payload->codings = grpc->codings;
}

void grpc_feed(struct grpc *grpc, struct stream_payload *payload, struct slice bytes,
               struct part_sink *sink)
{
    while (bytes.len && !grpc->out_of_sync) {
        struct slice piece = slice_take(&bytes, grpc->left);
        payload_add(payload, piece, sink);
        if (piece.len)
            advance(grpc, payload, piece.len, sink);
        else
            read_prefix(grpc, payload, &bytes);
    }
    payload_add(payload, bytes, sink);
}

void grpc_skip(struct grpc *grpc, struct stream_payload *payload, uint64_t len,
               struct part_sink *sink)
{
    grpc->out_of_sync |= len > grpc->left;
    if (grpc->out_of_sync)
        payload->codings = grpc->codings;
    payload_skip(payload, sink);
    if (!grpc->out_of_sync)
        advance(grpc, payload, len, sink);
}
