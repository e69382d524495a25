/*
 * Whom a fact is about. Nearly every function of the observer takes an actor, and reports facts
 * through it.
 */
#pragma once

#include "observe/common/safe_text.h"
#include "observe/sandboxes/sandbox.h"

struct actor {
    const struct observer_shared *shared;
    struct observed_sandbox *sandbox; /* NULL for a fact about the whole watch */
    struct process_id id;             /* zero for a fact about the whole sandbox */
    uid_t uid;      /* known only while one of the process's own events is handled */
    bool is_marked; /* the process may carry a secret */
};

/* Fills in the fact's time, sandbox and process, and hands it on. */
void emit(const struct actor *actor, struct fact *fact);
/* detail is redacted here. */
void emit_gap(const struct actor *actor, const char *cause, const char *detail, uint64_t lost);
/* Redacts a host that the actor named: see safe_text.h. */
const char *safe_host(const struct actor *actor, const char *text, size_t len);
