/* What a program is started with, as an exec or /proc gives it. Nothing here is redacted. */
#pragma once

#include <sys/types.h>

#include "events.h"
#include "facts/fact.h"

struct program_start {
    struct process_id parent;
    const char *executable;
    const struct channel_id *executable_id; /* or NULL */
    const char *directory;
    const char *args; /* each ends in a NUL */
    size_t args_len;
    const char *environment; /* each "NAME=value" ends in a NUL */
    size_t environment_len;
    uint64_t cgroup;
    uid_t uid;
    bool fresh;  /* the executable changed after the watch began */
    bool unseen; /* the exec was not seen, so all this comes from /proc */
};

/* The value of one of some NUL-separated variables, or NULL. */
const char *variables_get(const char *text, size_t len, const char *name);
/* The length of text up to its last NUL: a variable or argument that was cut off is left out. */
size_t whole_strings(const char *text, size_t len);
