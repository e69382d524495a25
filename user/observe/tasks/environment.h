/*
 * The secrets in a process's environment. Most processes have the environment of their parent, so
 * they share one record.
 */
#pragma once

#include "observe/common/fingerprints.h"
#include "observe/files/files.h"

/* A variable that holds a secret, and the hashes of its neighbours' names (0 at either end). */
struct secret_variable {
    char *name;
    struct fingerprints credentials;
    uint64_t before, after;
};

struct environment {
    size_t users;
    struct fingerprints credentials;
    ARRAY(struct secret_variable) variables;
    struct fingerprints opaque; /* hashes of the variables that hold a blob, in order */
    size_t size;                /* in variables */
};

/* Remembers what environments and single variables were found to hold. */
struct environments;

struct environments *environments_new(struct files *files);
void environments_free(struct environments **environments);
/* Learns the secrets in NUL-separated variables. directory is what relative paths start from. */
struct environment *environments_learn(struct environments *environments, const struct actor *actor,
                                       const char *text, size_t len, const char *directory);
struct environment *environment_share(struct environment *environment);
void environment_free(struct environment **environment);

/* NULL unless the variable holds a secret. environment may be NULL. */
const struct secret_variable *environment_find(const struct rules *rules,
                                               const struct environment *environment,
                                               const char *name);
/* Whether it holds a blob that the other, which may be NULL, does not. */
bool environment_adds_blob(const struct environment *environment, const struct environment *other);
/* As in struct secret_variable. It is never 0. */
uint64_t variable_name_hash(const char *name, size_t len);
