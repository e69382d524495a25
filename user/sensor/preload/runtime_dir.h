/*
 * The private directory in which watched processes find the collector's sockets and the control
 * block.
 *
 * Watched code can write to the control block and truncate it. So the collector never maps that
 * file, and trusts nothing in it.
 */
#pragma once

#include "base/array.h"
#include "preload/protocol.h"

struct runtime_dir {
    char *directory;
    char *control_path;
    char *library;
    char *launcher;
    bool copied; /* the library and the launcher were copied into the directory */
    int shards[SHARDS];
    int wakeup;
    int control;
    u64 token;
};

/* Call runtime_dir_close() even if this fails. */
int runtime_dir_open(struct runtime_dir *runtime);
/* in_use: processes outlive the watch, and their loaders will go on looking for the library. */
void runtime_dir_close(struct runtime_dir *runtime, bool in_use);
/* Makes programs with this environment load the library. */
void runtime_dir_export(const struct runtime_dir *runtime, struct strings *environment);

/* A truncated control block reads as zeros. */
void control_read(const struct runtime_dir *runtime, size_t offset, void *bytes, size_t len);
void control_write(const struct runtime_dir *runtime, size_t offset, const void *bytes, size_t len);
u32 control_read_word(const struct runtime_dir *runtime, size_t offset);
void control_write_word(const struct runtime_dir *runtime, size_t offset, u32 word);
void control_add_interest(const struct runtime_dir *runtime, enum key_type type, const void *bytes,
                          size_t len);
