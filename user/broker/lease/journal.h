/*
 * A file of JSON lines that only grows, and is now and then rewritten with just what still counts.
 * The proxy can open and rename nothing, so two files take turns. Each starts with a header that is
 * written last, and the one whose header has the higher generation is the journal.
 */
#pragma once

#include <sys/types.h>

#include "base/json.h"

#define JOURNAL_FILES          \
    {                          \
        "leases.0", "leases.1" \
    }

struct journal {
    int files[2];
    unsigned current;
    uint64_t generation;
    off_t size;
    off_t size_at_rewrite;
    bool is_unsynced;
};

/* Returns false if the line makes no sense. */
typedef bool journal_reader(const cJSON *line, void *context);

/* Takes over the files. Errors are logged, with file and line. Call journal_rewrite() next. */
int journal_open(struct journal *journal, const int files[2], const char *directory,
                 journal_reader *read, void *context);
/* The lines survive the death of the process. After an error the journal is as it was. */
int journal_append(struct journal *journal, struct slice lines);
/* Makes them survive that of the machine. */
int journal_sync(struct journal *journal);
bool journal_is_overgrown(const struct journal *journal);
/* Replaces all that the journal holds. After an error it is as it was. */
int journal_rewrite(struct journal *journal, struct slice lines);
