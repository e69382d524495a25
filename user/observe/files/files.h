/*
 * Credential files: follows each under whatever name it gets, learns its secrets, and reports who
 * opens and reads it.
 */
#pragma once

#include "observe/files/catalogue.h"

struct files;

struct files *files_new(const struct observer_shared *shared);
void files_free(struct files **files);
struct catalogue *files_catalogue(const struct files *files);
uint64_t files_evictions(const struct files *files);

/* Knows the file by its id from now on, and learns what is in it. */
void files_add(struct files *files, const struct actor *actor, const struct file_class *class,
               int path_fd);
/* Learns the files that a variable makes credential files. Relative paths start from directory. */
void files_follow_variable(struct files *files, const struct actor *actor, const char *name,
                           const char *value, const char *directory);

/*
 * directory is where the actor's program started. It is used if /proc cannot say where it is now.
 */
void files_on_open(struct files *files, const struct actor *actor, const struct event *event,
                   const char *directory);
void files_on_link(struct files *files, const struct actor *actor, const struct event *event,
                   const char *directory);
/* program tells one run of a program from another, so that a read in pieces is reported once. */
void files_on_read(struct files *files, const struct actor *actor, const struct event *event,
                   uint64_t program);
