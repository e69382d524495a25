/* Reads one request's body in the way that its head describes. */
#pragma once

#include "protocols/http/request.h"

/* For body_skip(), when a gap took an unknown number of the body's bytes. */
#define LENGTH_UNKNOWN UINT64_MAX

struct http_body;

/* With a zeroed head, the body is read without any decoding. */
struct http_body *body_new(const struct http_head *head);
/* The body is a login that a container engine will pass on. */
void body_expect_login(struct http_body *body);
/* Emits nothing, so use it only when the whole connection is freed. */
void body_free(struct http_body **body);

void body_feed(struct http_body *body, struct slice bytes, struct part_sink *sink);
/* Takes bytes that stand beside the body's own, such as a chunk's extension. */
void body_feed_extra(struct http_body *body, struct slice bytes, struct part_sink *sink);
void body_skip(struct http_body *body, uint64_t len, struct part_sink *sink);
/* Emits what is left, and frees the body. NULL is allowed. */
void body_end(struct http_body **body, struct part_sink *sink);
