/* What the connections need to remember of each process that sends. */
#pragma once

#include "observe/connections/encryptor.h"
#include "observe/tasks/tasks.h"

struct senders;

/*
 * Counts the processes that may have a socket open: the one that opened it, and those that it has
 * forked since. No sensor sees a socket close, so this is how a connection is known to be over.
 */
struct socket_owners;

struct sending_process {
    struct process_id id;
    struct socket_owners *owners; /* or NULL */
    struct encryptor *encryptor;  /* NULL unless its program encrypts by design */
    struct channel last_hello;    /* where its newest TLS handshake went */
    bool has_waiting;             /* one of its connections or TLS sessions has a deadline */
};

struct senders *senders_new(const struct tasks *tasks);
void senders_free(struct senders **senders);

/* NULL if nothing is remembered of the process. */
struct sending_process *senders_find(struct senders *senders, struct process_id id);
/* Finds the sender or makes it. NULL if the process has exited. */
struct sending_process *senders_add(struct senders *senders, struct process_id id);
void senders_remove(struct senders *senders, struct process_id id);
/* The child inherits its parent's sockets. */
void senders_fork(struct senders *senders, struct process_id parent, struct process_id child);

/* For a new connection of the sender. Each hold needs a release. */
struct socket_owners *socket_owners_hold(struct sending_process *sender);
void socket_owners_release(struct socket_owners **owners);
bool socket_owners_have_exited(const struct socket_owners *owners);
