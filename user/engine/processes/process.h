/*
 * The live processes. All sandboxes share one table, since a process can move from one to another.
 */
#pragma once

#include "base/table.h"
#include "engine/bounds.h"
#include "engine/marks/mark.h"
#include "engine/processes/lineage.h"

/* A secret that a process has without a mark: it read it as an expected reader, or has used it. */
struct holding {
    fingerprint_t fingerprint;
    bool used; /* the process has sent it to a home */
};

struct process {
    struct lineage *lineage;
    struct mark mark;
    ARRAY(struct holding) holdings;
    bool holdings_dropped; /* it came by more secrets than holdings has room for */
    uint64_t sandbox;      /* the serial number of the sandbox that it was last seen in */

    /* Kept for flow/. */
    struct source *last_getenv; /* undone if the process turns out to be listing its variables */
    uint64_t trusted_channel;   /* the last file that it read as an expected reader */
    /* Kept for detect/. */
    bool has_progress; /* it has matched part of a sequence or a count */
    /* Kept for incidents/. */
    ARRAY(uint64_t) deferred; /* keys of destinations with flow leaks that wait for a login */
    /* Kept for exits/. */
    uint64_t tunnel;      /* the last connection on which it sent CONNECT */
    uint64_t last_query;  /* a hash of the name: resolvers ask twice, for IPv4 and IPv6 */
    size_t query_payload; /* characters of data in names that it looked up and did not contact */
};

struct processes {
    struct table *table;
    struct process_id exited[MAX_EXITED];
    size_t next_exited;
};

void processes_init(struct processes *processes);
void processes_free(struct processes *processes);
struct process *processes_peek(const struct processes *processes, struct process_id id);
/* Adds the process if it is new, which may evict another. */
struct process *processes_get(struct processes *processes, struct process_id id, bool *is_new);
/* The process that processes_get() would evict to make room for this one, or NULL. */
const struct process *processes_to_evict(const struct processes *processes, struct process_id id);
/* Forgets the process once MAX_EXITED more have exited. */
void processes_retire(struct processes *processes, struct process_id id);

/* The child inherits the mark. */
void process_fork(struct process *process, const struct processes *processes,
                  const struct fork_fact *fork);
void process_exec(struct process *process, const struct processes *processes,
                  const struct exec_fact *exec);

bool process_runs(const struct process *process, const struct programs *programs);
/*
 * Whether the process is one of a kind's expected readers. A program that changed during the watch
 * never is.
 */
bool process_is_reader(const struct process *process, const struct credential_kind *kind);
bool process_is_shell(const struct process *process, const struct rules *rules);
/* Adds a secret to the holdings, or notes that it has been used. */
void process_hold(struct process *process, fingerprint_t fingerprint, bool used);
/* Whether the process may hold a secret that is in neither its holdings nor its image's list. */
bool process_holds_untracked(const struct process *process);
/* Whether the process has sent the secret to a home. */
bool process_has_used(const struct process *process, fingerprint_t fingerprint);
/* Whether it is one of the host's programs that carry containers' data, such as dockerd. */
bool process_is_container_runtime(const struct process *process, const struct rules *rules);
