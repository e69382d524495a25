/* Output passes two layers: one withholds compressed values, and the next masks all others. */
#pragma once

#include "protocols/content.h"
#include "secrets/mask.h"
#include "secrets/redact.h"

#define MASK "***"

struct compressed_layer {
    const struct redactor *redactor;
    struct content *content;
    struct content_budget budget;
    struct buffer held; /* read, and not yet passed on */
    size_t harmless;    /* how many of the held bytes lie before any compressed data */
    size_t plain_run;   /* bytes since the last that were compressed */
    bool unpacked;      /* these two are about the slice that is being read */
    bool revealed;
    bool withholding;  /* the rest of the compressed data that held a value */
    bool owes_newline; /* what was withheld ended a line */
    bool masked;       /* anything at all */
    bool withheld;     /* data that was compressed, and not just encoded twice */
};

struct plain_layer {
    const struct redactor *redactor;
    struct buffer text; /* the end of what was shown, then what was not yet */
    size_t shown;
    size_t controls; /* bytes so far that no text has */
    bool terminal;
    bool hiding; /* the last byte that was shown stood for a secret */
    bool masked;
    bool overwritten;
};

/* Both append to out what may pass, and return whether they keep anything back. */
bool compressed_feed(struct compressed_layer *layer, const char *data, size_t len,
                     enum mask_step step, struct buffer *out);
bool plain_feed(struct plain_layer *layer, const char *data, size_t len, enum mask_step step,
                struct buffer *out);
