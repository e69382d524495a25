/* Decodes HTTP/2 header blocks, and holds their fields until the request can be announced. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "protocols/http/request.h"

struct hpack_field {
    size_t at; /* in the text: the name, then the value */
    size_t name_len, value_len;
};

/* Zeroed, it is at the start of a connection. */
struct hpack {
    nghttp2_hd_inflater *inflater;
    size_t excess; /* how far the output is ahead of what the input allows */
    /* The rest is about the current block. */
    ARRAY(struct hpack_field) fields;
    struct buffer text;
    size_t block_size;   /* decoded so far */
    bool undecoded;      /* the inflater holds the start of a field */
    bool broken;         /* the rest cannot be decoded */
    const char *failure; /* why some fields are missing, as a cause for unread(); or NULL */
};

/* Consumes the next fragment of a block, as far as it can be decoded. */
void hpack_feed(struct hpack *hpack, struct slice *fragment, bool last);
/* The block's fields so far. Free the result with head_free(), before the next fragment. */
struct http_head hpack_head(const struct hpack *hpack);
void hpack_end_block(struct hpack *hpack);
/*
 * Call it when a block was lost. A new, empty table still decodes static entries and those that are
 * added later.
 */
void hpack_forget_table(struct hpack *hpack);
void hpack_free(struct hpack *hpack);
