/* Announces a request and emits its head, in the same way for both versions of HTTP. */
#pragma once

#include "protocols/parts/sink.h"

struct http_field {
    struct slice name, value;
};

/* The slices point into one text. */
struct http_head {
    struct slice text;
    struct slice method, target; /* trailers have neither */
    bool has_line;               /* they stood in a request line, and not among the fields */
    ARRAY(struct http_field) fields;
};

/* What has been reported of a head that is emitted before its end. Zero it for each head. */
struct head_progress {
    size_t emitted; /* of the text */
    bool announced;
    size_t host_len, signer_len;
    bool has_key;
};

void head_free(struct http_head *head);
/* The value of the first field of this name. */
struct slice head_find(const struct http_head *head, const char *name);

/* Emits what is new in a head. Announces the request again if the new bytes change it. */
void request_emit(const struct http_head *head, struct head_progress *progress,
                  struct part_sink *sink);
bool request_is_for_container_engine(const struct http_head *head, const struct part_sink *sink);
