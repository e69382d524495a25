/* Splits a gRPC body into its messages. Each has a prefix that says if it is compressed. */
#pragma once

#include "protocols/parts/payload.h"

#define GRPC_PREFIX_SIZE 5

/* Set the codings, and zero the rest. */
struct grpc {
    struct codings codings; /* of a compressed message */
    uint8_t prefix[GRPC_PREFIX_SIZE];
    size_t prefix_len;
    uint64_t left;    /* of the message */
    bool out_of_sync; /* where messages start is unknown, so the rest is read as it is */
};

void grpc_feed(struct grpc *grpc, struct stream_payload *payload, struct slice bytes,
               struct part_sink *sink);
void grpc_skip(struct grpc *grpc, struct stream_payload *payload, uint64_t len,
               struct part_sink *sink);
