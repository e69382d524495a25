/* Adds up the parts of a message that could hide a secret, for the send fact to state. */
#pragma once

#include "facts/fact.h"
#include "observe/tasks/inputs.h"

/* A zeroed one is plain. The sizes are those of struct send_fact. */
struct opacity {
    size_t total;
    size_t made;
    size_t unsure;
    size_t run;          /* how much of the latest run no input explains */
    bool follows_stream; /* it began with what a pipe gave, and the pipe gave more than is known */
    const char *unread;
    bool grew; /* since the last fact */
};

/* size is what the blob could hold beside known values. inputs is NULL if the sender has none. */
void opacity_add_blob(struct opacity *opacity, const struct blob *blob, size_t size,
                      struct inputs *inputs);
/* Whether no further blob could change it, so that none need be looked at. */
bool opacity_is_settled(const struct opacity *opacity, const struct inputs *inputs);
void opacity_add_unread(struct opacity *opacity, const char *cause);
/* Fills in what a fact says of the content. */
void opacity_state(struct opacity *opacity, struct send_fact *send);
