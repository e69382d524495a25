/* Announces a request and hands over its head, in the same way for both versions of HTTP. */
#pragma once

#include "protocols/parts/sink.h"

struct http_field {
    struct slice name, value;
};

/* The slices point into one text. */
struct head {
    struct slice text;
    struct slice method, target; /* trailers have neither */
    bool has_line;               /* they stood in a request line, and not among the fields */
    ARRAY(struct http_field) fields;
};

/* What was said of a head that is handed over before its end. Zero it for each head. */
struct head_progress {
    size_t handed_over; /* of the text */
    bool announced;
    size_t host_len, signer_len;
    bool has_key;
};

void head_free(struct head *head);
/* The value of the first field of this name. */
struct slice head_find(const struct head *head, const char *name);

/* Hands over what is new in a head. Announces it again if the new bytes change the request. */
void request_hand_over(const struct head *head, struct head_progress *progress,
                       struct parts *parts);
bool request_is_for_container_engine(const struct head *head, const struct parts *parts);
