/* Follows a client's WebSocket frames (RFC 6455), which may be compressed (RFC 7692). */
#pragma once

#include "protocols/http/request.h"

struct websocket;

/* A reader for what follows a head that asks for a WebSocket. NULL for any other head. */
struct websocket *websocket_new(const struct http_head *head);
void websocket_free(struct websocket **websocket);

/*
 * Consumes frames. Returns false where the bytes stop being frames, as they do if the server
 * refused. The rest is then left in bytes, and comes after the one that websocket_held() gives.
 */
bool websocket_feed(struct websocket *websocket, struct slice *bytes, struct part_sink *sink);
/* The first byte of a frame's header, if no more of it has come. */
struct slice websocket_held(const struct websocket *websocket);
/* Whether frames have come, and no Close frame. */
bool websocket_is_open(const struct websocket *websocket);
/* Whether a gap took a frame's header, so that the bytes cannot be unmasked. */
bool websocket_is_out_of_sync(const struct websocket *websocket);
void websocket_skip(struct websocket *websocket, uint64_t len, struct part_sink *sink);
void websocket_end(struct websocket *websocket, struct part_sink *sink);
