/* Decodes what a watched process sent. It is untrusted: nothing else may look at the raw bytes. */
#pragma once

#include "preload/protocol.h"

#define MESSAGE_SIZE_MAX (sizeof(struct preload_message) + MESSAGE_TEXT_MAX + MESSAGE_DATA_MAX)
/* Offsets and lengths stay below this, so that the sum of two cannot overflow. */
#define STREAM_OFFSET_LIMIT (1ULL << 62)

/* Its pointers lead into the datagram. */
struct decoded_message {
    struct preload_message head;
    bool is_sandboxed;   /* MESSAGE_SANDBOXED, which is taken out of the flags */
    const char *text[2]; /* "" where there is none */
    const char *data;
    size_t data_size;
};

/* A pure function. Returns -EBADMSG for whatever the library would not have sent. */
int message_decode(struct decoded_message *out, const void *bytes, size_t len);
