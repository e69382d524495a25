/* Starts programs so that they are watched too, whatever environment they were to have. */
#pragma once

#include <spawn.h>

#include "preload/protocol.h"

struct exec_request {
    const char *path; /* or a name to search for */
    char *const *args;
    char *const *environment;
    bool search;
    bool
        pinned; /* the real call finds the program by descriptor, so the launcher cannot start it */
    /* Makes the real call. Returns 0 or an errno. */
    int (*call)(const struct exec_request *launch);
    void *context;
};

/* Returns 0 or an errno. It is safe in the child of a vfork(). */
int launch_watched(const struct exec_request *wanted);
/* Reports a blind spot: a program starts without the library and without the launcher. */
void launch_report_unseen(const char *path, enum program_kind kind);

/*
 * For system() and popen(), which take the environment from environ: NULL if that will do, or else
 * a command (to free) that puts our variables back and then runs the given one.
 */
char *launch_shell_command(const char *command);
