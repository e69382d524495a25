/*
 * Most opens and reads come to nothing, and many are repeats: a program reads on in a file, or
 * every compiler of a build opens the same headers. So a hook hashes all that decides what would
 * come of such a call, and does not hand it over if a call with the same key was quiet.
 *
 * Both tables are caches. An entry that is pushed out costs only time.
 */
#pragma once

#include "lib/maps.h"

#define QUIET_KEYS 8192
#define WATCHED_THREADS 1024

/* In a read's key: it is at the start of its file. Such a read has more tests than a later one. */
#define QUIET_AT_START 1

extern u64 quiet_keys[QUIET_KEYS];
/* A hook must not look at the call of a thread that is not known to be watched. */
extern u64 watched_threads[WATCHED_THREADS];

SHARED_INLINE u64 *slot_of_thread(u64 thread)
{
    return &watched_threads[thread % WATCHED_THREADS];
}

SHARED_INLINE void note_thread(bool is_watched)
{
    u64 thread = bpf_get_current_pid_tgid(), *slot = slot_of_thread(thread);
    if ((*slot == thread) != is_watched)
        *slot = is_watched ? thread : 0;
}

SHARED_INLINE u64 *slot_of_key(u64 key)
{
    return &quiet_keys[key / 2 % QUIET_KEYS];
}

/* A key of 0 is none. */
SHARED_INLINE bool is_quiet(u64 key)
{
    u64 known = *slot_of_key(key);
    return key && (known == key || known == (key | QUIET_AT_START));
}

SHARED_INLINE void note_quiet(u64 key)
{
    if (key)
        *slot_of_key(key) = key;
}

/* Call it after a change to a channel or a process by which a quiet read could come to matter. */
SHARED_INLINE void forget_quiet_reads(void)
{
    __sync_fetch_and_add(&shared.read_changes, 1);
}

/* Likewise for a change to the names of files, which concerns opens too. */
SHARED_INLINE void forget_quiet_names(void)
{
    __sync_fetch_and_add(&shared.name_changes, 1);
}
