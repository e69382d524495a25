/* Reads bytes as content, and keeps all that the handler is told. */
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "protocols/content.h"
#include "support.h"

#define BUFFER(name) _cleanup_(buffer_free) struct buffer name = {0}
#define OUTCOME(name) _cleanup_(outcome_free) struct outcome name = {0}
#define WHOLE SIZE_MAX

struct outcome {
    struct buffer unpacked; /* at the depth that was last seen, without the context */
    size_t unpacked_len;    /* at every depth */
    char wrapping[128];     /* of those bytes */
    struct buffer pieces;   /* the blobs' bytes, one after another */
    struct buffer decoded;
    struct buffer outermost; /* the outermost layer of the last blob */
    size_t blobs, runs, sure, doubtful, unread;
    size_t run, longest_run; /* of sure pieces */
    const char *wanted;      /* if set, unpacked bytes are searched for it and not kept */
    bool found;
};

void outcome_free(struct outcome *outcome);
struct content_handler outcome_handler(struct outcome *outcome);
/* Feeds pieces of this size, and ends the content. */
void read_in_steps(struct outcome *outcome, enum content_coding coding, const struct buffer *input,
                   size_t step);
void read_in_random_steps(struct outcome *outcome, enum content_coding coding,
                          const struct buffer *input, struct rng *rng);
void assert_same_blobs(const struct outcome *a, const struct outcome *b);
void assert_no_blob(const struct outcome *outcome, const char *what);

void add_random(struct buffer *out, struct rng *rng, size_t len);
/* Lines like those of an environment, with no secret in them. */
void add_variables(struct buffer *out, struct rng *rng, size_t count);
/* Replaces the buffer's contents with what a shell command makes of them, in an empty folder. */
void pipe_through(struct buffer *data, const char *command);
