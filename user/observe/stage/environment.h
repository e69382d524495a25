/*
 * What matters of an environment. Most processes have their parent's, so they share one of these.
 */
#pragma once

#include "observe/stage/state.h"

/* A variable that holds a secret, and the hashes of its neighbours' names (0 at either end). */
struct variable {
    char *name;
    struct fingerprints credentials;
    uint64_t before, after;
};

struct environment {
    size_t users;
    struct fingerprints credentials;
    ARRAY(struct variable) variables;
    struct fingerprints opaque; /* hashes of the variables that hold a blob, in order */
    size_t size;                /* in variables */
};

void environments_init(struct observer *observer);
/* Learns the secrets in NUL-separated variables. directory is what relative paths start from. */
struct environment *environment_learn(const struct actor *actor, const char *text, size_t len,
                                      const char *directory);
struct environment *environment_share(struct environment *environment);
void environment_free(struct environment **environment);

const struct variable *environment_find(const struct environment *environment, const char *name);
/* Whether it holds a blob that the other, which may be NULL, does not. */
bool environment_adds_blob(const struct environment *environment, const struct environment *other);
/* The value of one of some NUL-separated variables, or NULL. */
const char *variables_get(const char *text, size_t len, const char *name);
uint64_t name_hash(const char *name, size_t len);
/* The length of text up to its last NUL: a variable or argument that was cut off is left out. */
size_t whole_strings(const char *text, size_t len);
