#include "protocols/http/grpc.h"

#include "protocols/wire.h"

#define FLAG_COMPRESSED 1

static void advance(struct grpc *grpc, struct payload *payload, uint64_t len, struct parts *parts)
{
    grpc->left -= len;
    if (grpc->left)
        return;
    payload_end_message(payload, parts);
    payload->codings.count = 0;
}

static void read_prefix(struct grpc *grpc, struct payload *payload, struct slice *bytes)
{
    if (!grpc->prefix_len && (uint8_t)bytes->data[0] > FLAG_COMPRESSED) {
        grpc->adrift = true;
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

void grpc_feed(struct grpc *grpc, struct payload *payload, struct slice bytes, struct parts *parts)
{
    while (bytes.len && !grpc->adrift) {
        struct slice piece = slice_take(&bytes, grpc->left);
        payload_add(payload, piece, parts);
        if (piece.len)
            advance(grpc, payload, piece.len, parts);
        else
            read_prefix(grpc, payload, &bytes);
    }
    payload_add(payload, bytes, parts);
}

void grpc_skip(struct grpc *grpc, struct payload *payload, uint64_t len, struct parts *parts)
{
    grpc->adrift |= len > grpc->left;
    if (grpc->adrift)
        payload->codings = grpc->codings;
    payload_skip(payload, parts);
    if (!grpc->adrift)
        advance(grpc, payload, len, parts);
}
