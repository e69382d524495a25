/*
 * The files that watched programs have lately read, or named in their arguments. A token that
 * leaves without ever having been learned has probably come from one of them.
 */
#pragma once

#include <sys/types.h>

#include "facts/fact.h"
#include "sensor/sensor.h"

struct recent_files;

/* Who read or named a file. */
struct file_user {
    uint64_t sandbox;
    pid_t pid;
    uid_t uid;
};

struct recent_file {
    const char *path;
    const char *text;
    size_t len;
    uint64_t changed; /* nanoseconds since the epoch */
};

/* Returns true to end the search. */
typedef bool recent_file_visitor(const struct recent_file *file, void *context);

struct recent_files *recent_files_new(struct sensor *sensor);
void recent_files_free(struct recent_files **files);

void recent_files_add_read(struct recent_files *files, struct file_user user, const char *path,
                           const struct channel_id *id);
/* The system's tools report no reads, so any word of a command may name a file that it reads. */
void recent_files_add_command(struct recent_files *files, struct file_user user,
                              const struct exec_fact *exec);
/* Visits a sandbox's files, the latest first, as far as the time that searches may take allows. */
void recent_files_search(struct recent_files *files, uint64_t sandbox, uint64_t now,
                         recent_file_visitor *visit, void *context);
