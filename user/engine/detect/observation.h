/*
 * An observation is what rules look at: a fact with what the engine knows about it, or one of the
 * engine's own conclusions, such as a leak.
 */
#pragma once

#include "base/buffer.h"
#include "engine/detect/leak.h"
#include "engine/sandbox/context.h"

/* What an observation is about. The values below TOPIC_LEAK are those of enum fact_type. */
enum topic {
    TOPIC_LEAK = FACT_TYPES,
    TOPIC_USE,   /* a secret's value went to its home */
    TOPIC_ALERT, /* a rule fired */
    TOPICS,
};

/* An observation borrows all that it points to. A field that does not apply is zero. */
struct observation {
    unsigned topic;
    uint64_t time;
    struct sandbox *sandbox;
    struct lineage *lineage;
    struct process *process; /* NULL once it is gone */
    struct credentials credentials;
    const struct read_fact *read;
    const char *origin;
    const char *expected; /* "true" or "false" */
    const struct destination *to;
    struct delivery delivery;
    const char *content; /* this and login are set for a send */
    const char *login;
    const struct leak *leak;
    const struct rule *rule; /* that fired, or that an exception is tested for */
    unsigned depth;          /* how many alerts led up to it */
};

const char *topic_name(unsigned topic);

/* Whether a condition holds for a field that has this one value. */
bool condition_admits(const struct condition *condition, const char *value);
bool observation_matches(const struct observation *observation, const struct rules *rules,
                         const struct match *match);
/* Appends the first value of each field in a set, with a space between. */
void observation_format(const struct observation *observation, const struct rules *rules,
                        uint64_t fields, struct buffer *out);
/* The first exception that quiets a rule for it, or NULL. */
const struct exception *observation_exception(const struct observation *observation,
                                              const struct rules *rules, const struct rule *rule);

struct observation observation_of_leak(struct leak *leak, struct sandbox *sandbox,
                                       struct lineage *lineage, const struct destination *to);
/* Starts the observation of a fact or a use. The caller adds what the context does not have. */
struct observation observation_in(const struct fact_context *context, unsigned topic);
