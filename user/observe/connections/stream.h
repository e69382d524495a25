/*
 * Reads a connection's bytes as TLS, HTTP or neither, to learn where they are meant to go and where
 * in a request each value stands.
 */
#pragma once

#include "observe/connections/pending_send.h"

/* Takes the bytes of a write, or its TLS plaintext. */
void stream_feed(struct pending_send *pending, const struct event *event);
/* Takes bytes that follow the last ones, whatever their offset. */
void stream_append(struct pending_send *pending, const struct http_part *bytes);

/* Whether a request's head or a private key has begun, and cannot be judged before it ends. */
bool stream_is_waiting(const struct connection *connection);
/* Stops waiting for that end, and reports what there is. */
void stream_flush(struct pending_send *pending);
/* Reports all that is left, before the connection is forgotten. */
void stream_end(struct pending_send *pending);
