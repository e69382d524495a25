/* Splits a multipart body (RFC 2046) into its parts, and names those that are a form's fields. */
#pragma once

#include "protocols/parts/sink.h"

struct multipart;

/* The boundary in a Content-Type's value, or no slice if the type is another or it is not valid. */
struct slice multipart_boundary(struct slice content_type);

struct multipart *multipart_new(struct slice boundary);
void multipart_free(struct multipart **multipart);
void multipart_feed(struct multipart *multipart, struct slice bytes, struct part_sink *sink);
/* The body ends, or some of it is missing. What follows has no name until the next boundary. */
void multipart_end(struct multipart *multipart, struct part_sink *sink);
