/* What the observer remembers, and how its parts report facts. */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "observe/connections/retries.h"
#include "observe/observer.h"
#include "observe/stage/vault.h"
#include "observe/tasks/inputs.h"

struct sandbox;
struct process;
struct steps;

struct observer {
    struct observer_options options;
    const struct rules *rules;
    struct sensor *sensor;
    struct vault vault;
    bool watching; /* an event has come: what is learned now comes from watched code */
    bool marked;   /* the process of the event in hand may carry a secret */
    uid_t uid;     /* that process's */

    uint64_t began; /* the times of facts, since the epoch */
    uint64_t time;
    uint64_t boot;     /* when the machine booted */
    uint64_t boottime; /* CLOCK_BOOTTIME of the event or tick in hand */
    uint64_t chores_due;
    uint64_t serial;

    struct sandbox *only; /* the one sandbox of `run` or a job */
    struct table *sandboxes;
    struct table *cgroups;
    struct table *processes;
    struct table *users;
    struct table *environments;
    struct table *variables;
    struct table *files;
    struct table *pointed; /* paths that variables name as credential files */
    struct table *moved;   /* and as folders that hold some */
    struct steps *steps;   /* of a CI job, once it has had one */
    struct table *connections;
    struct table *sessions;
    struct table *waiting; /* connections with a deadline */
    struct table *questions;
    struct table *bindings;      /* the socket that each TLS session last left by */
    struct table *hellos;        /* the connection on which each ClientHello was first seen */
    struct table *relayed_blobs; /* the inputs of the process that gave each to a local server */
    struct table *pieces;        /* of secrets that have left a few characters at a time */
    struct table *budgets;
    struct table *stream_tokens; /* the pipe on which each unlearned token was first read */
    struct recent_files *recent_files;
    struct retries *retries;
    struct input_store inputs;
    struct strings unread_programs; /* that a warning has named */
    size_t plaintext_waiting;       /* bytes, in all sessions */
    uint64_t reported_evictions;
    unsigned flawed_files;

    struct strings scratch; /* text that the facts of one event borrow */
};

/* Whom a fact is about. */
struct actor {
    struct observer *observer;
    struct sandbox *sandbox;
    struct process_id id;
};

/* Fills in the fact's time, sandbox and process, and hands it on. */
void emit(const struct actor *actor, struct fact *fact);
/* detail is redacted here. */
void emit_gap(const struct actor *actor, const char *cause, const char *detail, uint64_t lost);
/* Takes over a string, and frees it once the event has been handled. */
const char *keep_text(struct observer *observer, char *text);

/* How facts name a file, a pipe or a socket's inbox. */
uint64_t channel_number(const struct channel_id *id);

#define LIST_OF(array)                         \
    {                                          \
        (void *)(array)->items, (array)->count \
    }
