/*
 * The few kernel types that the hooks read. CO-RE finds each field in the running kernel, so only
 * names matter here, and the build needs no BTF. Differences between kernels end in this file.
 */
#pragma once

#include <linux/bpf.h>
#include <stddef.h>

/* From libbpf 1.4 this header declares bpf_rdonly_cast() in a way that kfuncs.bpf.c must avoid. */
#define bpf_rdonly_cast libbpf_rdonly_cast
#include <bpf/bpf_core_read.h>
#undef bpf_rdonly_cast
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "kernel_state.h"

extern const volatile struct kernel_settings settings;

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFCHR 0020000
#define S_IFIFO 0010000
#define FMODE_READ 0x1
#define FMODE_WRITE 0x2
#define FMODE_CREATED 0x100000
#define PF_KTHREAD 0x00200000
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define AF_PACKET 17
#define AF_VSOCK 40
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define SOCK_RAW 3
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define O_NONBLOCK 04000
#define TCP_ESTABLISHED 1
#define TCP_SYN_SENT 2
#define TCP_SYN_RECV 3
#define TCP_CLOSE_WAIT 8
#define EEXIST 17
#define EINPROGRESS 115
#define ENOSYS 38
#define NSEC_PER_SEC 1000000000ULL
#define NAME_MAX 256
#define PATH_MAX 4096

#define _unused_ __attribute__((unused))

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
    u32 len;
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct super_block {
    u32 s_dev;
    unsigned long s_magic;
};

struct timespec64 {
    s64 tv_sec;
    long tv_nsec;
};

typedef struct {
    u32 val;
} kuid_t;

typedef struct {
    int counter;
} atomic_t;

struct inode {
    u16 i_mode;
    kuid_t i_uid;
    struct super_block *i_sb;
    unsigned long i_ino;
    u32 i_rdev;
    s64 i_size;
    u32 i_generation;
    u32 i_nlink;
    atomic_t i_count;
    atomic_t i_writecount;
    struct pipe_inode_info *i_pipe;
    s64 i_ctime_sec;
    u32 i_ctime_nsec;
    struct timespec64 __i_ctime; /* before Linux 6.11 */
    struct timespec64 i_ctime;   /* before Linux 6.6 */
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    u32 f_mode;
    u32 f_flags;
    s64 f_pos;
    void *private_data;
};

struct fdtable {
    u32 max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct fs_struct {
    struct path root;
    struct path pwd;
};

struct upid {
    int nr;
};

struct hlist_node {
    struct hlist_node *next;
};

struct hlist_head {
    struct hlist_node *first;
};

struct pid {
    u32 level;
    struct hlist_head tasks[1];
    struct upid numbers[1];
};

struct proc_inode {
    struct pid *pid;
    struct inode vfs_inode;
};

struct mm_struct {
    unsigned long arg_start;
    unsigned long env_start;
    unsigned long env_end;
    struct file *exe_file;
};

struct signal_struct {
    atomic_t live;
    int group_exit_code;
};

struct kernfs_node {
    u64 id;
};

struct cgroup_subsys_state {
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self; /* the first member, so self.parent points to a cgroup */
    struct kernfs_node *kn;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct thread_info {
    unsigned long flags;
    u32 status;
};

struct task_struct {
    struct thread_info thread_info;
    u32 flags;
    int pid;
    int tgid;
    int exit_code;
    u64 start_boottime;
    unsigned long nivcsw;
    struct task_struct *real_parent;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct hlist_node pid_links[1];
    struct mm_struct *mm;
    struct fs_struct *fs;
    struct files_struct *files;
    struct signal_struct *signal;
    struct css_set *cgroups;
};

struct ns_common {
    u32 inum;
};

struct net {
    struct ns_common ns;
    u64 net_cookie;
};

typedef struct {
    struct net *net;
} possible_net_t;

struct in6_addr {
    union {
        u8 u6_addr8[16];
    } in6_u;
};

typedef struct {
    s64 counter;
} atomic64_t;

struct sock_cgroup_data {
    struct cgroup *cgroup;
};

typedef struct {
    atomic_t refs;
} refcount_t;

struct sock_common {
    refcount_t skc_refcnt;
    u8 skc_state;
    atomic64_t skc_cookie;
    u32 skc_daddr;
    u32 skc_rcv_saddr;
    u16 skc_dport;
    u16 skc_num;
    u16 skc_family;
    possible_net_t skc_net;
    struct in6_addr skc_v6_daddr;
    struct in6_addr skc_v6_rcv_saddr;
};

struct sock {
    struct sock_common __sk_common;
    u16 sk_type;
    u16 sk_protocol;
    u32 sk_max_ack_backlog;
    struct pid *sk_peer_pid;
    struct socket *sk_socket;
    struct sock_cgroup_data sk_cgrp_data;
};

struct inet_sock {
    u16 inet_sport;
};

struct tcp_sock {
    u32 write_seq;
};

struct bpf_iter__tcp {
    struct sock_common *sk_common;
};

struct bpf_map {
    u32 id;
    u32 max_entries;
};

struct socket {
    struct file *file;
    struct sock *sk;
};

struct sockaddr_un {
    char sun_path[108];
};

struct unix_address {
    int len;
    struct sockaddr_un name[1];
};

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};

struct io_cqe {
    s32 res;
    int fd; /* until the request is issued */
};

struct io_submit_link {
    struct io_kiocb *head;
};

struct io_submit_state {
    struct io_submit_link link;
};

struct io_ring_ctx {
    struct io_submit_state submit_state;
};

/* A request starts with the structure of its own operation, such as struct io_rw. */
struct io_kiocb {
    struct file *file;
    u8 opcode;
    u32 flags; /* wider in newer kernels, so read only its first byte */
    struct io_cqe cqe;
    struct io_ring_ctx *ctx;
    void *async_data;
};

struct kiocb {
    s64 ki_pos;
};

struct io_rw {
    struct kiocb kiocb;
    u64 addr;
    u32 len;
};

struct io_sr_msg {
    void *buf; /* or the struct msghdr */
    int len;
    u32 msg_flags;
    u16 addr_len; /* from Linux 6.13, the address is in struct io_async_msghdr alone */
    void *addr;
};

struct msghdr {
    void *msg_name;
};

struct io_async_msghdr {
    struct msghdr msg;
};

struct io_connect {
    void *addr;
    int addr_len;
};

struct open_how {
    u64 flags;
};

struct filename {
    const char *name;
};

struct io_open {
    u32 file_slot;
    struct filename *filename;
    struct open_how how;
};

struct delayed_filename {
    struct filename *__incomplete_filename;
};

struct io_open___7_0 {
    struct delayed_filename filename;
};

struct bpf_trampoline {
    int progs_cnt[1];
    struct bpf_tramp_image *cur_image;
};

struct bpf_tracing_link {
    struct bpf_trampoline *trampoline;
};

#if defined(__TARGET_ARCH_x86)
struct pt_regs {
    unsigned long r14, bp, bx, r10, r9, r8, ax, cx, dx, si, di, orig_ax, sp;
};
#elif defined(__TARGET_ARCH_arm64)
struct pt_regs {
    u64 regs[31];
    u64 sp;
    u64 orig_x0;
    s32 syscallno;
};
#endif

#pragma clang attribute pop

/* The struct that holds a member, wherever this kernel puts it. */
#define kernel_container_of(pointer, type, member) \
    ((type *)((char *)(pointer)-bpf_core_field_offset(type, member)))

/* The verifier's own list of functions. It names bpf_rdonly_cast() if the kernel has that. */
enum special_kfunc_type {
    KF_bpf_rdonly_cast,
};

/* Only kfuncs.bpf.c tells the linker which functions are the kernel's. It says why. */
#ifndef KFUNC
#define KFUNC __weak
#endif

extern void *bpf_rdonly_cast(const void *address, u32 type) KFUNC;

/*
 * Reads an object of some type in kernel memory, and gives zeros on a fault. It is for the paths
 * that most calls take: from Linux 6.2 it is a plain load, which costs less than a helper call. The
 * cast is to pt_regs only because that type consists of integers.
 */
#define kernel_load(type, from)                                              \
    (bpf_core_enum_value_exists(enum special_kfunc_type, KF_bpf_rdonly_cast) \
         ? *(const type *)bpf_rdonly_cast(from, settings.registers_type)     \
         : ({                                                                \
               type value_;                                                  \
               bpf_probe_read_kernel(&value_, sizeof(value_), from);         \
               value_;                                                       \
           }))

SHARED_INLINE u64 kernel_word(const void *address)
{
    return kernel_load(u64, address);
}

SHARED_INLINE const struct task_struct *current_task(void)
{
    return (const void *)bpf_get_current_task();
}

SHARED_INLINE u64 inode_change_time(const struct inode *inode)
{
    if (bpf_core_field_exists(inode->i_ctime_sec))
        return BPF_CORE_READ(inode, i_ctime_sec) * NSEC_PER_SEC +
               (BPF_CORE_READ(inode, i_ctime_nsec) & 0x3fffffff); /* the top bits are flags */
    if (bpf_core_field_exists(inode->__i_ctime))
        return BPF_CORE_READ(inode, __i_ctime.tv_sec) * NSEC_PER_SEC +
               BPF_CORE_READ(inode, __i_ctime.tv_nsec);
    return BPF_CORE_READ(inode, i_ctime.tv_sec) * NSEC_PER_SEC +
           BPF_CORE_READ(inode, i_ctime.tv_nsec);
}

SHARED_INLINE const char *uring_open_path(const struct io_open *open)
{
    const struct io_open___7_0 *delayed = (const void *)open;
    if (bpf_core_field_exists(delayed->filename.__incomplete_filename))
        return BPF_CORE_READ(delayed, filename.__incomplete_filename, name);
    return BPF_CORE_READ(open, filename, name);
}

/* 0 for a socket that has been closed, or not yet accepted. */
SHARED_INLINE u64 sock_inode_number(const struct sock *sock)
{
    return BPF_CORE_READ(sock, sk_socket, file, f_inode, i_ino);
}

/* Like min(), but the compiler cannot remove the test, so the verifier always sees the bound. */
SHARED_INLINE u64 at_most(u64 value, const u64 limit)
{
    barrier_var(value);
    if (value > limit)
        value = limit;
    barrier_var(value);
    return value;
}

SHARED_INLINE u64 min(u64 a, u64 b)
{
    return a < b ? a : b;
}
