/* Keeps known values out of one output of an enforced command, however its writes divide them. */
#pragma once

#include "base/buffer.h"

struct masker;
struct vault;

enum mask_step {
    MASK_MORE,  /* more bytes may follow at once */
    MASK_PAUSE, /* none has come for a while */
    MASK_END,
};

/* What was done to an output that its reader could not be expected to notice. */
struct mask_damage {
    bool overwritten; /* a value in data that is not text */
    bool withheld;    /* compressed data that holds a value */
};

/* On a terminal everything counts as text. */
struct masker *masker_new(const struct vault *vault, bool terminal);
void masker_free(struct masker **masker);

/*
 * Takes the next bytes, and appends to out what may be shown. An ending that could be the start of
 * a value is kept back until a later step. Returns whether any is.
 */
bool masker_feed(struct masker *masker, const char *data, size_t len, enum mask_step step,
                 struct buffer *out);
struct mask_damage masker_damage(const struct masker *masker);
