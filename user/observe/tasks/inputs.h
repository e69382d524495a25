/*
 * What a program was given and what it has read. Random-looking bytes that it sends, and that are
 * in none of these, are of its own making.
 */
#pragma once

#include <sys/types.h>

#include "protocols/content.h"
#include "sensor/sensor.h"

/* So many bytes are looked for in an input. Nothing shorter could be told from chance. */
#define INPUT_SAMPLE 16

struct inputs;

/* What the inputs of all programs share. Its owner keeps now up to date, in nanoseconds. */
struct input_store {
    struct sensor *sensor;
    uint64_t now;
    uint64_t spent_until; /* on searching files */
    size_t memory;
};

/* What a program is suspected of when no input explains its bytes. */
enum program_role {
    ROLE_OWN_CODE, /* it made them */
    ROLE_SHELL,    /* the same, but what it puts in a command's arguments it has only passed on */
    ROLE_TOOL,     /* nothing: it matters only for what its own arguments hold */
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
void inputs_add_given(struct inputs *inputs, const char *data, size_t len);
void inputs_add_file(struct inputs *inputs, const char *path, const struct channel_id *id);
void inputs_add_event(struct inputs *inputs, const struct event *input);
/* The program has input that cannot be searched, such as a server's answer. */
void inputs_add_unknown(struct inputs *inputs);
/* It sends a request. Any earlier one has had an answer, which is not seen. */
void inputs_add_request(struct inputs *inputs);

struct provenance inputs_explain(struct inputs *inputs, const struct blob *blob);
