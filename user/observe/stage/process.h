/* Processes: their lineage, what they were started with, and what they read of each other. */
#pragma once

#include "observe/stage/environment.h"

/* A process that has opened a connection, and those that may have inherited it since. */
struct family {
    size_t living;
    size_t connections;
};

struct process {
    struct process_id id;
    uint64_t sandbox; /* its serial */
    uint64_t program; /* a serial, which is new at each exec */
    char *executable; /* these two are not redacted */
    char *directory;
    struct environment *environment; /* or NULL */
    struct family *family;           /* or NULL */
    struct buffer args;              /* of an exec that is under way */
    struct process_id parent;
    struct strings shown_args; /* as its own exec was reported, if it has had one */
    uint64_t args_searched;    /* the sandbox's last_learned, when those were last searched */

    struct buffer environ; /* the unfinished end of what it is reading from /proc/PID/environ */
    const struct variable *asked; /* the last getenv(), while it may be part of a listing */
    struct channel last_hello;    /* where its newest TLS handshake went */
    struct inputs *inputs; /* NULL unless it is suspected of the opaque bytes that it sends */
    struct given *given;   /* NULL unless it encrypts by design */
    bool makes_names;      /* it has looked up a random-looking name of its own making */
    bool predates_watch;
    bool has_waiting; /* a connection or session of its own has a deadline */
};

/* What a process runs, from an exec or from /proc. */
struct program_start {
    struct process_id parent;
    const char *executable;
    const struct channel_id *executable_id; /* or NULL */
    const char *directory;
    const char *args; /* NUL-separated, with a NUL at the end, as is the next */
    size_t args_len;
    const char *environment;
    size_t environment_len;
    uid_t uid;
    bool fresh;
    bool unseen; /* its exec was not */
};

/* Counts one connection more in the process's family, or one fewer. */
struct family *family_hold(struct process *process);
void family_release(struct family *family);

void observer_processes_init(struct observer *observer);
struct process *process_add(const struct actor *actor);
struct process *find_process(struct observer *observer, struct process_id id);
/* The event's process. It is NULL only for the exit of one that was never seen. */
struct process *process_of(const struct actor *actor, const struct event *event);
/* Before a sandbox's secrets go: a process that was moved out of it may not have stirred since. */
void processes_follow_moves(struct observer *observer, const struct sandbox *ended);
/* Returns whether the sensor must report the program's inputs. */
bool process_start(const struct actor *actor, struct process *process,
                   const struct program_start *start);

void on_fork(const struct actor *actor, struct process *process, const struct event *event);
void on_args(struct process *process, const struct event *event);
void on_exec(const struct actor *actor, struct process *process, const struct event *event);
void on_exit_event(const struct actor *actor, const struct event *event);

/* arguments.c */
/* Learns the secrets in the arguments, and fills in what the fact says of them. */
void describe_arguments(const struct actor *actor, struct process *process,
                        const struct program_start *start, struct exec_fact *fact,
                        struct sightings *sightings);
/*
 * A password that reads as ordinary words is shown until it is learned. This then takes it out of
 * the arguments that alerts about the process would show: its own, and its ancestors'.
 */
void arguments_redact_again(const struct actor *actor, struct process *process);

/* own_code.c */
/* Sets the inputs of a process that starts a program. Returns whether its reads are needed. */
bool follow_inputs(const struct actor *actor, struct process *process,
                   const struct program_start *start, const struct exec_fact *exec);
void on_input(const struct actor *actor, const struct process *process, const struct event *event);

/* script.c */
/* What an interpreter was given to run (to free), or NULL. Sets fresh if that file is. */
char *find_script(const struct actor *actor, const struct program_start *start, bool *fresh);

/* survey.c */
/* Describes a process whose exec was not seen. */
void describe_from_proc(const struct actor *actor, struct process *process);

/* snooping.c */
void on_process_read(const struct actor *actor, struct process *process, const struct event *event);
void on_getenv(const struct actor *actor, struct process *process, const struct event *event);
