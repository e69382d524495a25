/* Undoes a message's Content-Encoding. */
#pragma once

#include "broker/exchange/message.h"

/*
 * Decodes a whole body in place, and removes the header. Returns -ENOTSUP for an unknown coding,
 * -EBADMSG for bad data, and -EFBIG if the result would pass the limit.
 */
int coding_decode_body(struct http_message *message, size_t limit);
