/*
 * What the files that follow TLS offer each other. A session is known by an address: that of the
 * library's object, or a hash of its key's where plaintext is seen as it is encrypted.
 */
#pragma once

#include "lib/task.h"

#define C_ARGS_MAX 13

/* A probed function's arguments. They are too large for the stack, and lie in w->slack. */
struct probed_call {
    u64 args[C_ARGS_MAX];
};

SHARED_INLINE struct probed_call *probed_call(struct work *w)
{
    return (void *)w->slack;
}

/* tls.bpf.c */
int send_plaintext(struct work *w, struct process *p, struct stream *stream, u64 offset);

/* tls_call.bpf.c. The claims leave the session's address in w->session. */
int on_plaintext_call(struct work *w, struct process *p, u32 go);
int claim_call(struct work *w, struct process *p, u64 size, u64 known, u32 exact);
int find_last_call(struct work *w, struct process *p);
int is_within_call(struct stream *stream);

/* tls_hello.bpf.c */
int note_hello(struct work *w, struct process *p, struct stream *stream);
int find_hello(struct work *w, struct process *p, u64 session);
int claim_hello(struct work *w, struct process *p, struct stream *stream);
int forget_hello(u64 hello);

/* tls_seal.bpf.c */
int on_seal(struct work *w, struct process *p, enum probe_type type);
int claim_sealed(struct work *w, struct process *p, u64 size, u64 body);

SHARED_INLINE struct stream *find_session(const struct process *p, u64 address)
{
    struct channel_id id = session_id(p, address);
    return address ? bpf_map_lookup_elem(&connections, &id) : NULL;
}

/* Replaces any that had this address. */
SHARED_INLINE struct stream *new_session(const struct process *p, u64 address)
{
    struct channel_id id = session_id(p, address);
    bpf_map_delete_elem(&connections, &id);
    struct stream *stream = find_stream(&connections, &id);
    if (stream)
        stream->session.id = mix(address, bpf_ktime_get_boot_ns()) | 1;
    return stream;
}

SHARED_INLINE u32 current_thread(void)
{
    return (u32)bpf_get_current_pid_tgid();
}

SHARED_INLINE u64 inode_number(const struct file *file)
{
    return BPF_CORE_READ(file, f_inode, i_ino);
}
