/* Tracks the HTTP/2 streams of one connection on which the client may still send data. */
#pragma once

#include "protocols/http/body.h"
#include "protocols/http/websocket.h"

struct upload {
    uint32_t stream;
    struct http_body *body;
    struct websocket *websocket; /* takes the bytes in the body's place, while they are frames */
};

/* Zeroed, it is empty. */
struct uploads {
    struct upload *items; /* the most recently used is last */
    size_t count;
    size_t capacity;
};

void uploads_open(struct uploads *uploads, uint32_t stream, const struct http_head *head,
                  struct part_sink *sink);
void uploads_feed(struct uploads *uploads, uint32_t stream, struct slice bytes,
                  struct part_sink *sink);
void uploads_skip(struct uploads *uploads, uint32_t stream, uint64_t len, struct part_sink *sink);
/* A gap may have taken bytes of any stream. */
void uploads_skip_all(struct uploads *uploads, struct part_sink *sink);
void uploads_close(struct uploads *uploads, uint32_t stream, struct part_sink *sink);
void uploads_close_all(struct uploads *uploads, struct part_sink *sink);
void uploads_free(struct uploads *uploads);
