/*
 * The maps that several of the sensor's files use. The sizes suit one command, and user space
 * raises them for a monitor. Users see the names of the LRU maps in metrics.
 */
#pragma once

#include "kernel_state.h"
#include "lib/kernel.h"
#include "lib/state.h"
#include "lib/table.h"
#include "value_filter.h"

/* Where a socket is bound. For a Unix socket, the address is derived from its name. */
struct local_port {
    struct endpoint endpoint;
    u32 netns;
    u32 kind;
};

/* A socket of a watched process. */
struct watched_socket {
    u64 sock;
    u64 inode; /* its number, which tells the socket from a later one at the same address */
    u64 cgroup;
    u64 server_cgroup; /* for a client: the cgroup of the watched listener that it reached */
};

/* By thread group id, in the initial PID namespace. */
MAP(processes, HASH, 8192, u32, struct tracked_process);
/* Not LRU: a file keeps its mark for long, and a full table must be noticed. */
MAP(files, HASH, 16384, struct channel_id, struct file_state);
/* The marks of pipes and sockets. Neither this nor outputs is LRU: see owner.h. */
MAP(stream_marks, HASH, 8192, struct channel_id, u64);
/* The standard output and error of sandboxes. The value is the cgroup. */
MAP(outputs, HASH, 256, struct channel_id, u64);
/* What has been reported of each process already: see observe/mark.h. */
MAP(edges, LRU_HASH, 8192, u64, u64);
/* See streams.h. */
MAP(first_connections, HASH, 4096, struct channel_id, struct tracked_stream);
MAP(connections, LRU_HASH, 256, struct channel_id, struct tracked_stream);
MAP(local_streams, LRU_HASH, 1024, struct channel_id, struct tracked_stream);
/* By thread or goroutine. See observe/tls/call.bpf.c. */
MAP(last_plaintexts, LRU_HASH, 1024, u64, struct last_plaintext);
/* Entries that were replaced in last_plaintexts before any socket write had claimed them. */
MAP(parked_plaintexts, LRU_HASH, 256, u64, struct last_plaintext);
/* Tells whether the other end of a local connection is watched. It is swept: see owner.h. */
MAP(local_sockets, HASH, 4096, struct local_port, struct watched_socket);
/* Sockets of watched processes, from SYN to ESTABLISHED: their cgroup. */
MAP(connecting, LRU_HASH, 1024, u64, u64);
/* Executables and libraries that user space knows of: their change time. */
MAP(inspected, LRU_HASH, 2048, struct channel_id, u64);
/* By a process that has exited: the pid of another that had the same root directory. */
MAP(root_heirs, LRU_HASH, 2048, u32, u32);
/* Hashes of the names of credential files and variables. See include/name_filter.h. */
MAP(watched_names, HASH, 4096, u64, u8);
/* The addresses of metadata services. Port 0 stands for any. */
MAP(watched_replies, HASH, 256, struct endpoint, u8);
/* Digests of the datagrams that really came from port 53. */
MAP(answers, LRU_HASH, 1024, u64, u8);
/* Cgroups that were made for containers during a job, unless user space has ruled them out. */
MAP(new_containers, LRU_HASH, 4096, u64, u8);
/* By the address of the kernel's struct io_kiocb. */
MAP(uring_requests, HASH, 2048, u64, struct uring_request);
MAP(watched_cgroup, CGROUP_ARRAY, 1, u32, u32);

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct pending_write);
} threads __weak SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(struct value_filter));
} filter __weak SEC(".maps");

struct ring {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 16); /* user space sets the sizes */
};

struct ring queue __weak SEC(".maps");

/* A monitor starts with a small queue. Once that has been crowded, user space puts a ring here. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1);
    __type(key, u32);
    __array(values, struct ring);
} large_queue __weak SEC(".maps");

extern struct shared_state shared;

SHARED_INLINE void *current_queue(void)
{
    u32 key = 0;
    return bpf_map_lookup_elem(&large_queue, &key) ?: &queue;
}

SHARED_INLINE void count_loss(enum loss loss)
{
    __sync_fetch_and_add(&shared.losses[loss], 1);
}

SHARED_INLINE bool is_pending(const struct pending_count *count)
{
    return *(const volatile u64 *)&count->produced != *(const volatile u64 *)&count->consumed;
}

/* On a whole host, one cgroup's new code must not delay the others. Elsewhere all share a slot. */
SHARED_INLINE struct inspection_request *last_inspection_of(u64 cgroup)
{
    u64 slot = settings.sees_all_packets ? cgroup % INSPECTION_SLOTS : 0;
    return &shared.last_inspections[at_most(slot, INSPECTION_SLOTS - 1)];
}
