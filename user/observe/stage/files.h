/* Credential files: which files those are, and what is in them. */
#pragma once

#include "observe/stage/process.h"

/* What the catalogue makes of a path. */
struct file_class {
    const struct credential_kind *kind;
    const struct credential_file *entry;
    const char *path;
};

void files_init(struct observer *observer);
/* Knows the file by its id from now on, under whatever name, and learns what is in it. */
void files_add(const struct actor *actor, const struct file_class *class, int path_fd);
/* The same for the file at a path, if it belongs to the user of the event in hand. */
void files_add_own(const struct actor *actor, const struct file_class *class, const char *path);

void on_open(const struct actor *actor, const struct process *process, const struct event *event);
void on_file_read(const struct actor *actor, const struct process *process,
                  const struct event *event);
void on_link(const struct actor *actor, const struct process *process, const struct event *event);

/* catalogue.c */
void catalogue_init(struct observer *observer);
void files_watch_catalogue(struct observer *observer);
bool classify_path(const struct actor *actor, const char *path, struct file_class *class);
/* Whether a variable of any sandbox names this path. */
bool is_pointed_at(struct observer *observer, const char *path);
/* If the catalogue knows the variable, the files that it names or moves are credential files. */
void files_follow_variable(const struct actor *actor, const char *name, const char *value,
                           const char *directory);

/* config_files.c */
/* Adds the settings of the files under a sandbox's $HOME, as its first program sees them. */
void sandbox_read_config_files(const struct actor *actor, const struct program_start *start);
/* Whether the file at one of the actor's paths is unchanged since its sandbox was set up. */
bool sandbox_file_predates(const struct actor *actor, const char *path);
/* Whether a file last changed before a time, as facts give it. */
bool file_is_older_than(int fd, uint64_t time);

/* paths.c */
/* A path made absolute, without its "." and ".." components. To free. */
char *path_from(const char *directory, const char *path);
