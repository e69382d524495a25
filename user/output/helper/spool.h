/*
 * Messages that wait for a syslog server: a ring in one file of bounded size. A position counts
 * bytes from the start of the ring's life, and lies between two messages.
 */
#pragma once

#include "base/buffer.h"

#define SPOOL_DISK_SIZE ((uint64_t)64 << 20)
#define SPOOL_MEMORY_SIZE ((uint64_t)4 << 20)

struct spool;

/* Keeps what an earlier run left in the directory. With NULL it is in memory. Errors are logged. */
int spool_open(struct spool **out, const char *directory);
void spool_free(struct spool **spool);
int spool_fd(const struct spool *spool);
uint64_t spool_size(const struct spool *spool);
/* In the helper's process: takes over the spool that spool_fd() and spool_size() describe. */
struct spool *spool_adopt(int fd, uint64_t size);

/* Whether a message of any size fits. A minor one may fill only half the ring. */
bool spool_has_room(const struct spool *spool, bool minor);
int spool_add(struct spool *spool, const char *message, size_t len, bool minor);
/* Makes what was added survive a crash of the machine. */
void spool_sync(struct spool *spool);

/* A place in the spool: a position, and how many messages came before it. */
struct spool_cursor {
    uint64_t position;
    uint64_t number;
};

struct spool_cursor spool_head(const struct spool *spool);
uint64_t spool_count_from(const struct spool *spool, struct spool_cursor cursor);
/* Appends the message at the cursor, and moves the cursor past it. Fails on damage. */
int spool_read(const struct spool *spool, struct spool_cursor *cursor, struct buffer *out);
/* Forgets the messages before the cursor. */
void spool_release(struct spool *spool, struct spool_cursor cursor);
/* Forgets the messages from the cursor on, and returns their number. */
uint64_t spool_cut(struct spool *spool, struct spool_cursor cursor);
