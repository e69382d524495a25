/* Parses the head of an HTTP/1 request: its request line and its header lines. */
#pragma once

#include "protocols/http/request.h"

enum head_start {
    HEAD_NO,
    HEAD_MAYBE, /* the first line is not whole yet */
    HEAD_YES,
};

/* What a head says about the bytes that follow it. */
struct body_framing {
    uint64_t length;
    bool chunked;
};

enum head_start head_starts(struct slice bytes);
/* The text may be cut short. Free the result with head_free(). */
struct http_head head_parse(struct slice text);
struct body_framing head_framing(const struct http_head *head);
