/* The settings, counters and map layouts that the eBPF sensor's two halves share. */
#pragma once

#include "events.h"
#include "name_filter.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/*
 * Groups of system calls that take the same arguments and need the same handling. User space maps
 * each number to a group, and bpf/hooks/ decodes each group's arguments. The decoders test ranges,
 * so keep the writes, the copies and the reads each together.
 */
enum syscall_group {
    CALL_NONE,
    CALL_WRITE,
    CALL_WRITEV,
    CALL_SENDTO,
    CALL_SENDMSG,
    CALL_SENDMMSG,
    CALL_LAST_WRITE = CALL_SENDMMSG,
    CALL_SENDFILE,
    CALL_SPLICE,
    CALL_TEE,
    CALL_VMSPLICE, /* becomes CALL_WRITEV or CALL_READV, by the end of the pipe that it is given */
    CALL_SOCKETCALL,                      /* becomes the call that its first argument names */
    CALL_LAST_ON_ENTRY = CALL_SOCKETCALL, /* the rest matter only when they return */
    CALL_READ,
    CALL_PREAD,
    CALL_READV,
    CALL_PREADV,
    CALL_RECVFROM,
    CALL_RECVMSG,
    CALL_RECVMMSG,
    CALL_LAST_TRANSFER = CALL_RECVMMSG, /* the rest move no bytes */
    CALL_OPEN,
    CALL_OPENAT,
    CALL_MMAP,
    CALL_IOCTL,
    CALL_RENAME,
    CALL_RENAMEAT,
    CALL_SOCKET,
    CALL_SOCKETPAIR,
    CALL_BIND,
    CALL_CONNECT,
    CALL_PROCESS_READ,
    CALL_PROCESS_WRITE,
    CALL_PTRACE,
    CALL_IO_SUBMIT, /* also stands for a request of io_uring that cannot be followed */
    CALL_FOREIGN,   /* any call of an ABI that has no table */
};

/* The programs that handle calls, by their places in a table. See bpf/hooks/handover.h. */
enum call_handler {
    HANDLER_WRITE,
    HANDLER_OTHER,
    HANDLERS,
};

/* The context of the program describe_trampoline. */
struct trampoline_query {
    u64 link;     /* the descriptor of a link to a kernel function */
    u64 programs; /* how many are attached to that function's entry */
    u64 image;    /* the address of the code that calls them */
};

#define CALL_NUMBERS 512
#define SOCKETCALL_NUMBERS 32

enum watch_scope {
    WATCH_CHILDREN,
    WATCH_CGROUP,
    WATCH_HOST,
};

/* Fixed before the programs load. */
struct kernel_settings {
    u64 pidns_device; /* credtrace's PID namespace */
    u64 pidns_inode;
    u64 enforced_cgroup; /* its id, or 0 */
    u64 sweep_after;     /* so many new entries: see bpf/lib/owner.h */
    u64 quota_size;      /* how many bytes of the queue one cgroup may fill */
    u32 scope;           /* enum watch_scope */
    u32 parent;          /* WATCH_CHILDREN: the process whose children are watched */
    u32 registers_type;  /* the id of struct pt_regs in the kernel's BTF: see kernel_load() */
    u32 brokered; /* a network socket with no watched peer leads to the broker, which reads it */
    u16 dry_run;  /* enforcement reports what it would deny, and denies nothing */
    u16 follows_containers; /* a container that starts outside the scope may be the job's */
    u16 sees_all_packets;   /* hold_client_hello() is on the root cgroup */
    u16 watches_parent;     /* the parent is watched too, and its outputs are the sandbox's */
    /* An enum syscall_group for each number. */
    u8 native_calls[CALL_NUMBERS];
    u8 compat_calls[CALL_NUMBERS];
    u8 socketcalls[SOCKETCALL_NUMBERS];
};

/* Why the hooks dropped something. user/sensor/ebpf/losses.c has the names that users see. */
enum loss {
    LOSS_MINOR_EVENT,
    LOSS_EVENT,
    LOSS_MATCH,
    LOSS_RACE,
    LOSS_COPY,
    LOSS_UNREADABLE,
    LOSS_PATH,
    LOSS_REPLY,
    LOSS_PROCESS_TABLE,
    LOSS_FILE_TABLE,
    LOSS_NAME_TABLE,
    LOSS_CHANNEL_TABLE,
    LOSS_SOCKET_TABLE,
    LOSS_DENIAL_TABLE,
    LOSS_ANSWER_TABLE,
    LOSS_NO_MEMORY,
    LOSSES,
};

/* How much the kernel has queued that user space has yet to handle. Each side writes one half. */
struct pending_count {
    u64 produced; /* by the kernel */
    u64 consumed; /* by user space */
};

/* The changes to an LRU table, from which its evictions follow. See bpf/lib/table.h. */
struct table_count {
    u64 added;
    u64 removed;
};

#define QUEUE_QUOTAS 256

/* Each cgroup is hashed to one quota, so that a noisy cgroup cannot crowd out the rest. */
struct queue_quota {
    struct pending_count bytes;           /* in the queue */
    struct pending_count unlearned_reads; /* queued events that may reveal a new secret */
};

/* The latest inspection that any of the cgroups with one hash has asked for. */
struct inspection_request {
    u64 number; /* as shared.inspections counts */
    u64 time;
};

#define INSPECTION_SLOTS 256

enum file_flag {
    FILE_CREDENTIAL = 1 << 0,
    FILE_IGNORED = 1 << 1, /* its name passes the filter, but fits no pattern */
    FILE_PROBED = 1 << 2,  /* it is code that has uprobes attached */
};

struct file_state {
    u64 mark;  /* see marks.h; 0 is none */
    u64 flags; /* enum file_flag */
};

/* Each comment names the fields of struct request that the type uses. */
enum request_type {
    REQUEST_INTRODUCE,      /* the caller is credtrace */
    REQUEST_IDENTIFY,       /* fills id from fd */
    REQUEST_IDENTIFY_CODE,  /* the same, as EVENT_CODE names the file */
    REQUEST_NOTE_SOCKET,    /* fd is a socket of a watched process in cgroup */
    REQUEST_FLAG_FILE,      /* sets flags on id */
    REQUEST_UNMARK_PROCESS, /* key, if its mark is still marks[0] */
    REQUEST_UNMARK_FILE,    /* id, if its mark is still one of marks */
    REQUEST_UNMARK_STREAM,
    REQUEST_WATCH_INPUTS, /* key */
    REQUEST_COPY_INPUTS,  /* key */
    REQUEST_DISOWN,       /* key and cgroup */
    REQUEST_RELEASE,      /* cookie, as far as hold number key; sets flags if it needs a push */
    REQUEST_CUT,          /* cookie */
};

/* What user space asks of the kernel where a map update would race with the hooks. */
struct request {
    struct channel_id id;
    u64 marks[2];
    u64 cgroup;
    u64 cookie;
    u32 type; /* enum request_type */
    u32 fd;
    u32 key;
    u32 flags;
};

/* Two processes make requests, each in a slot of its own. */
enum request_slot {
    SLOT_SUPERVISOR,
    SLOT_ANALYSER,
    REQUEST_SLOTS,
};

enum inode_field {
    FIELD_BTRFS_SUBVOLUME,
    FIELD_BCACHEFS_SUBVOLUME,
    FIELD_OVERLAY_UPPER,
    FIELD_OVERLAY_LOWER,
    FIELD_OVERLAY_LOWER_COUNT,
    INODE_FIELDS,
};

#define FIELD_STEPS 3

/* The way from a struct inode to a filesystem's own field: each step adds an offset and reads. */
struct field_path {
    s32 offsets[FIELD_STEPS];
    u32 steps; /* 0 if this kernel has no such field */
};

/*
 * The map root_heirs gives, for a process that has exited, another process that had the same root
 * directory. This value says that none is known.
 */
#define NO_HEIR 0

/* Memory that the hooks and user space both have mapped. */
#define WORKERS_MAX 6

struct shared_state {
    u64 began;                    /* when the watch began, in CLOCK_REALTIME */
    u32 self;                     /* the supervisor's thread group id, in the initial namespace */
    u32 pid_level;                /* how deep its PID namespace is */
    u32 self_pid;                 /* its id there */
    u8 policy;                    /* counts the allowlists that the enforcer has been given */
    u8 forking_own;               /* the supervisor is starting one of credtrace's own processes */
    u8 in_event;                  /* the analyser is handling the queue's first event */
    u8 parent_adopted;            /* see watches_parent */
    u32 worker_pids[WORKERS_MAX]; /* of its unprivileged processes, likewise */
    u64 root[2]; /* the supervisor's root directory: the addresses of a mount and a dentry */
    u64 queue_is_crowded;
    u64 wake_wanted;   /* the reader of the queue may be asleep */
    u64 any_marks;     /* a channel has been marked, so reads must look for marks */
    u64 answer_key;    /* random, or 0 if no cgroup's DNS answers are seen as packets */
    u32 allowed_names; /* how many entries of the map allowed_names are in use */
    u32 unsupervised;  /* credtrace is gone, and nobody judges what an enforced cgroup sends */
    u64 survey_done;   /* user space has looked at what was there before the watch */
    u64 hooked_at;     /* when the hooks on functions were attached, in CLOCK_BOOTTIME, or 0 */
    u64 read_changes;  /* these two count what outdates the keys of bpf/lib/quiet.h */
    u64 name_changes;
    u64 added_since_sweep; /* entries of the swept tables; see bpf/lib/owner.h */
    u64 losses[LOSSES];
    struct pending_count inspections; /* of executables and libraries */
    struct inspection_request last_inspections[INSPECTION_SLOTS];
    struct request requests[REQUEST_SLOTS];
    struct field_path inode_fields[INODE_FIELDS];
    struct queue_quota quotas[QUEUE_QUOTAS];
    struct name_filter names;
};

#pragma GCC diagnostic pop
