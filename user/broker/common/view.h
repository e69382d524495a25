/*
 * What the sandbox is shown in place of the caller's secrets. The analyser makes it, and the
 * supervisor builds the sandbox from it. It holds no real value.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

/* The sandbox's read-only folder of files from the broker, such as its CA. */
#define BROKER_FOLDER "/run/credtrace-broker"

struct shown_file {
    char *path; /* absolute */
    struct buffer text;
};

struct sandbox_view {
    struct strings variables; /* "NAME=value": each replaces or adds a variable */
    struct strings args;      /* the whole command line */
    /* Each covers the user's file at its path. Those in BROKER_FOLDER are new. */
    ARRAY(struct shown_file) files;
};

/* Returns the file's text, to be filled in. */
struct buffer *sandbox_view_add_file(struct sandbox_view *view, const char *path);
void sandbox_view_free(struct sandbox_view *view);

/* In the supervisor: lets the analyser fill this view, once. */
void sandbox_view_offer_service(struct sandbox_view *view);
/* In the analyser. */
int sandbox_view_deliver(const struct sandbox_view *view);
