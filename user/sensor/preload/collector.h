/*
 * The collector: turns the library's messages into the events that the eBPF sensor would give.
 *
 * Messages come in the order that they were sent, and each is handled to the end before the next. A
 * process reports a read before it can use what it read, and a write before anyone can read it. So
 * a secret is always learned, and a mark has always moved, before the write that depends on it.
 *
 * Each receive_*() function handles one type of message.
 */
#pragma once

#include <sys/socket.h>

#include "base/buffer.h"
#include "base/table.h"
#include "sensor/loader.h"
#include "sensor/preload/message.h"
#include "sensor/preload/runtime_dir.h"
#include "sensor/preload/shards.h"
#include "wire.h"

#define LOSS_CAUSES 9

struct preload_process {
    u32 pid;
    u32 uid;
    u64 start;
    u64 serial; /* changes at each exec, so a new program reports its edges again */
    u64 mark;
    u32 parent_pid;
    u64 parent_start;
    u64 args_received; /* bytes so far, of the exec that is being reported */
    s32 status;
    unsigned blind_spots; /* a bit for each enum blind_spot that was reported */
    bool root;            /* it is the command, and has not reported its exec yet */
    bool unseen;          /* it runs without the library */
    bool gone;            /* it has exited, but some of its messages may still be in the queue */
};

/* The bytes written to one channel or TLS session. */
struct preload_stream {
    u64 offset;
    char *path; /* of a file */
    u8 context[EVENT_CONTEXT_MAX];
    u32 context_len;
    bool reported;         /* a write awaits its result, or a session's plaintext its socket */
    struct channel socket; /* the socket that last carried a TLS session's records */

    bool from_start; /* the socket was seen to connect, or to be accepted */
    bool resumed;    /* counted as a connection that may have been evicted */
    bool accepted;
    bool peer_watched;
    u32 connector_pid; /* the process that connected a Unix socket */
    u64 other_end;     /* the inode of a socket pair's other end */
    u64 session;
    struct tls_records records; /* followed while there is no session */
};

/* An object whose code sets a flag in the control block before it makes its own system call. */
struct tripwire {
    char *path;                     /* of the code, or NULL */
    struct preload_process process; /* the last process to load the object */
    bool reported;
};

struct collector {
    struct sensor sensor;
    struct runtime_dir runtime;
    struct inspector *inspector;
    bool *in_use; /* shared with the supervisor: watched processes may still be running */
    pid_t parent;
    u64 began; /* CLOCK_REALTIME */
    u64 serial;
    bool expects_root; /* the command can be executed, so it has to report */
    bool has_root;
    bool finished;
    bool wake_always;   /* a copy of the control block's flag */
    unsigned finishing; /* sweeps left to do at once */

    struct table *processes; /* by pid */
    struct table
        *ended; /* by pid: exited processes, which may yet be named as a parent or a peer */
    struct table *sandbox_pids; /* the pid out here of each pid in --broker's sandbox */
    u64 swept;
    size_t since_sweep; /* messages */

    struct table *patterns;
    struct table *credential_files; /* sets of struct channel_id */
    struct table *ignored_files;
    struct table *programs; /* what the inspector said, by file_stamp() */
    u32 epoch;

    struct table *connections; /* struct preload_stream: sockets and TLS sessions */
    struct table *streams;     /* struct preload_stream: files and pipes */
    struct table
        *outputs; /* struct preload_stream: outputs, kept apart so as never to be evicted */
    u64 written;  /* bytes, to all streams */
    struct table *ports;
    struct table *socket_names; /* a set: the Unix names that watched processes have bound */
    struct table *replies;      /* a set of struct endpoint: the metadata services */
    struct table *marks;        /* of channels */
    struct table *edges;        /* the last mark to pass between a process and a channel */

    struct tripwire tripwires[TRIPWIRE_SLOTS];

    u64 unsent; /* messages that senders could not send, from the control block */
    u64 refused;
    u64 forgotten_connections;
    u64 cut_replies;
    u64 losses_reported[LOSS_CAUSES];

    struct socket_shards shards;
    struct buffer event;
    event_handler *handler;
    void *context;
};

static inline struct collector *collector_of(struct sensor *sensor)
{
    return container_of(sensor, struct collector, sensor);
}

/* sensor.c */
extern const struct source_ops preload_source;
extern const struct interest_ops preload_interest;

/* One message, and the process that the kernel says sent it. */
struct preload_delivery {
    struct collector *collector;
    struct preload_process *process;
    struct decoded_message message;
    bool same_namespace; /* the sender shares the collector's PID namespace */
};

/* What follows an event's fixed part. The data is context, then bytes. */
struct event_payload {
    const char *text[3];
    const void *context;
    size_t context_len;
    const void *bytes;
    size_t len;
};

/* events.c. emit_event() fills in the time, the process and the sizes. */
void emit_event(struct collector *collector, const struct preload_process *process,
                struct event event, struct event_payload payload);
void emit_blind_spot(struct collector *collector, struct preload_process *process,
                     enum blind_spot spot, const char *what);
/* Decodes a datagram and acts on it. */
void handle_datagram(struct collector *collector, const struct datagram *datagram);

/* processes.c. process_find_or_add() reports a fork if the process is new. */
struct preload_process *process_find_or_add(struct collector *collector, pid_t pid,
                                            pid_t claimed_parent);
bool process_is_known(const struct collector *collector, pid_t pid);
/* Learns what the sandbox calls a sender, given its pid here. */
void processes_note_sender(const struct preload_delivery *delivery, pid_t pid);
/* The pid here of a process that a message names, or 0 if that is not known. */
pid_t process_named_by(const struct preload_delivery *delivery, u32 pid);
void processes_offer_services(struct collector *collector);
void processes_sweep(struct collector *collector);
/*
 * Call it at the end. If `run` cannot adopt orphans, it has not waited for them. Any process that
 * is still alive is then reported as a blind spot.
 */
void processes_report_strays(struct collector *collector);
void receive_forked(struct preload_delivery *delivery);
void receive_args(struct preload_delivery *delivery);
void receive_exec(struct preload_delivery *delivery);

/* tables.c. No table gets more than cap entries. Only a test wants less than SIZE_MAX. */
void collector_make_tables(struct collector *collector, size_t cap);
void collector_free_tables(struct collector *collector);
void collector_report_losses(struct collector *collector, loss_handler *handler, void *context);

/* tripwires.c */
void receive_armed(struct preload_delivery *delivery);
/* Reports the tripwires that have been set off. */
void tripwires_check(struct collector *collector);
void tripwires_free(struct collector *collector);

/* files.c */
void files_watch_path(struct collector *collector, const char *pattern);
void files_watch(struct collector *collector, const struct channel_id *id);
void files_ignore(struct collector *collector, const struct channel_id *id);
void receive_open(struct preload_delivery *delivery);
void receive_read(struct preload_delivery *delivery);
void receive_memory(struct preload_delivery *delivery);
/* Reports a blind spot if this path is another process's memory. */
void files_check_write(const struct preload_delivery *delivery, const char *path);
void receive_link(struct preload_delivery *delivery);

/* sockets.c */
/* An event about the message's channel, with the inbox that data in this direction goes to. */
struct event channel_event(const struct preload_delivery *delivery, enum event_type type,
                           enum data_direction direction);
void receive_bind(struct preload_delivery *delivery);
void receive_pair(struct preload_delivery *delivery);
void receive_connecting(struct preload_delivery *delivery);
void receive_connect(struct preload_delivery *delivery);
void receive_accept(struct preload_delivery *delivery);
void receive_reply(struct preload_delivery *delivery);
void receive_input(struct preload_delivery *delivery);

/* writes.c */
struct preload_stream *stream_of(struct collector *collector, const struct descriptor *channel);
void write_stream_free(void *stream);
void receive_write(struct preload_delivery *delivery);
void receive_result(struct preload_delivery *delivery);

/* marks.c */
void mark_process(struct collector *collector, struct preload_process *process);
void mark_channel(struct collector *collector, const struct channel *channel);
/* Returns whether the channel had a mark. */
bool unmark_channel(struct collector *collector, const struct channel *channel);
/* Passes the process's mark to the channel. Returns whether the write has to be reported. */
bool put_mark(struct collector *collector, const struct preload_process *process,
              const struct event *write);
void receive_take(struct preload_delivery *delivery);
