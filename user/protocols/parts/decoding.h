/* Undoes the codings that a message declares, with one content reader for each. */
#pragma once

#include "protocols/parts/sink.h"

#define CODINGS_MAX 4

struct codings {
    enum content_coding items[CODINGS_MAX]; /* in the order that the sender applied them */
    size_t count;
};

struct decoding;

/* is_form: the bytes are percent-encoded, unless they turn out not to be text. */
struct decoding *decoding_new(const struct codings *codings, bool is_form,
                              struct content_budget *budget);
void decoding_free(struct decoding **decoding);

/* These are like content_feed(), content_pause() and content_end(). */
void decoding_feed(struct decoding *decoding, struct slice bytes, struct content_sink *target);
void decoding_pause(struct decoding *decoding, struct content_sink *target);
void decoding_end(struct decoding *decoding, struct content_sink *target);
