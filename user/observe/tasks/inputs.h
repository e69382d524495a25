/*
 * Keeps the arguments of a program and what it has read. If it sends random-looking bytes that are
 * in none of these, it has made them itself, and they may be a secret in disguise.
 */
#pragma once

#include <sys/types.h>

#include "observe/common/shared.h"
#include "protocols/content.h"

/* So many bytes are looked for in an input. Nothing shorter could be told from chance. */
#define INPUT_SAMPLE 16

struct inputs;

/* The memory and the time for searching that the inputs of all programs share. */
struct input_store {
    const struct observer_shared *shared;
    uint64_t spent_until; /* CLOCK_BOOTTIME: runs ahead of the clock after a long search */
    size_t memory;
    /*
     * The file in which a blob was last found stays open, while the program that read it runs. An
     * upload has thousands of blobs, and to open a file takes a round trip to the supervisor.
     */
    const struct inputs *reader; /* or NULL if there is no such file */
    struct channel_id open_id;
    int open_fd;
};

/* What a program is suspected of when no input explains its bytes. */
enum program_role {
    ROLE_OWN_CODE, /* it made them */
    ROLE_SHELL,    /* the same, but what it puts in a command's arguments it has only passed on */
    ROLE_TOOL,     /* nothing: only the blobs in its arguments are traced, to its starter */
};

struct provenance {
    size_t unexplained;  /* bytes of the blob that are in no input */
    bool certain;        /* every input could be searched, and none has any part of it */
    bool follows_stream; /* it is from a pipe that gave more than is known */
};

/* starter is of the program that executed this one, and may be NULL. */
struct inputs *inputs_new(struct input_store *store, pid_t pid, enum program_role role,
                          struct inputs *starter);
struct inputs *inputs_share(struct inputs *inputs);
void inputs_free(struct inputs **inputs);

/* Arguments and variables. The program that put them there may have made them. */
void inputs_add_arguments(struct inputs *inputs, const char *data, size_t len);
void inputs_add_file(struct inputs *inputs, const char *path, const struct channel_id *id);
void inputs_add_event(struct inputs *inputs, const struct event *input);
/* The program has input that cannot be searched, such as a server's answer. */
void inputs_add_unknown(struct inputs *inputs);
/* The program sends a request. If it sent one before, it has had an answer that was not seen. */
void inputs_add_request(struct inputs *inputs);

/* Looks for a blob in the inputs. One from the arguments is looked for in those of the starter. */
struct provenance inputs_explain(struct inputs *inputs, const struct blob *blob);
