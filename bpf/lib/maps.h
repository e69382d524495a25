/* The sensor's memory. The sizes suit one command; user space raises them for a monitor. */
#pragma once

#include "kernel_state.h"
#include "lib/kernel.h"
#include "lib/state.h"
#include "lib/table.h"
#include "value_filter.h"

struct local_port {
    struct endpoint endpoint;
    u32 netns;
    u32 kind;
};

struct local_socket {
    u64 sock;
    u64 inode; /* its number, which tells the socket from a later one at the same address */
    u64 cgroup;
    u64 server_cgroup; /* a client's: that of the watched listener that it reached, or 0 */
};

MAP(processes, HASH, 8192, u32, struct process);
/* Not LRU: a file keeps its mark for long, and a full table must be noticed. */
MAP(files, HASH, 16384, struct channel_id, struct file_state);
/* The same goes for these two, which are swept: see owner.h. */
MAP(stream_marks, HASH, 8192, struct channel_id, u64);
MAP(outputs, HASH, 256, struct channel_id, u64);
/* Process and channel, hashed: the mark that was last reported between the two. */
MAP(edges, LRU_HASH, 8192, u64, u64);
MAP(connections, LRU_HASH, 4096, struct channel_id, struct stream);
MAP(local_streams, LRU_HASH, 1024, struct channel_id, struct stream);
MAP(last_plaintexts, LRU_HASH, 1024, u64, struct last_plaintext);
/* Those that another session's came after, before their own socket write: by length and turn. */
MAP(parked_plaintexts, LRU_HASH, 256, u64, struct last_plaintext);
MAP(local_sockets, LRU_HASH, 4096, struct local_port, struct local_socket);
/* Sockets of watched processes, from SYN to ESTABLISHED: their cgroup. */
MAP(connecting, LRU_HASH, 1024, u64, u64);
/* Executables and libraries that user space knows of: their change time. */
MAP(inspected, LRU_HASH, 2048, struct channel_id, u64);
/* By a process that has exited: the pid of another that had the same root directory. */
MAP(root_heirs, LRU_HASH, 4096, u32, u32);
MAP(watched_names, HASH, 4096, u64, u8);
MAP(watched_replies, HASH, 256, struct endpoint, u8);
/* Digests of the datagrams that really came from port 53. */
MAP(answers, LRU_HASH, 1024, u64, u8);
MAP(watched_cgroup, CGROUP_ARRAY, 1, u32, u32);

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread);
} threads __weak SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(struct value_filter));
} filter __weak SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} queue __weak SEC(".maps");

extern const volatile struct kernel_settings settings;
extern struct shared_state shared;

SHARED_INLINE void count_loss(enum loss loss)
{
    __sync_fetch_and_add(&shared.losses[at_most(loss, LOSSES - 1)], 1);
}

SHARED_INLINE bool is_owed(const struct pending_count *count)
{
    return *(const volatile u64 *)&count->produced != *(const volatile u64 *)&count->consumed;
}
