/* Reads one request's body in the way that its head describes. */
#pragma once

#include "protocols/http/request.h"

/* For body_skip(), when a gap took an unknown number of the body's bytes. */
#define LENGTH_UNKNOWN UINT64_MAX

struct body;

/* A zeroed head gives a body that is read as it is. */
struct body *body_new(const struct head *head);
/* The body is a login that a container engine will pass on. */
void body_expect_login(struct body *body);
/* Only for when the whole connection is freed: nothing is handed over. */
void body_free(struct body **body);

void body_feed(struct body *body, struct slice bytes, struct parts *parts);
/* Takes bytes that stand beside the body's own, such as a chunk's extension. */
void body_feed_extra(struct body *body, struct slice bytes, struct parts *parts);
void body_skip(struct body *body, uint64_t len, struct parts *parts);
/* Hands over what is left, and frees the body. NULL is allowed. */
void body_end(struct body **body, struct parts *parts);
