/*
 * Where watched processes reach the collector: a private directory with the sockets and the board.
 *
 * Watched code can truncate the board, so the collector never maps it, and trusts nothing in it.
 */
#pragma once

#include "base/array.h"
#include "preload/protocol.h"

struct post {
    char *directory;
    char *board_path;
    char *library;
    char *launcher;
    bool copied; /* the last two are in the directory */
    int boxes[BOXES];
    int bell;
    int board;
    u64 token;
};

/* Call post_close() even if this fails. */
int post_open(struct post *post);
/* in_use: processes outlive the watch, and their loaders will go on looking for the library. */
void post_close(struct post *post, bool in_use);
/* Makes programs with this environment load the library. */
void post_announce(const struct post *post, struct strings *environment);

/* A truncated board reads as zeros. */
void board_read(const struct post *post, size_t offset, void *bytes, size_t len);
void board_write(const struct post *post, size_t offset, const void *bytes, size_t len);
u32 board_read_word(const struct post *post, size_t offset);
void board_write_word(const struct post *post, size_t offset, u32 word);
void board_add_interest(const struct post *post, enum key_type type, const void *bytes, size_t len);
