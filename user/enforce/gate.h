/*
 * Decides what an enforced sandbox may send. The observer shows the gate each send that the kernel
 * holds back, the engine says whether it is a leak, and the enforcer releases or cuts the socket.
 */
#pragma once

#include "enforce/enforcer.h"
#include "engine/engine.h"
#include "observe/observer.h"

struct gate;

/* Gives the enforcer the rules' allowlist. The enforcer, engine and rules must outlive the gate. */
struct gate *gate_new(struct enforcer *enforcer, const struct engine *engine,
                      const struct rules *rules);
void gate_free(struct gate **gate);

/* For observer_options.egress. */
const struct egress_control *gate_egress_control(struct gate *gate);
/*
 * Replaces the allowlist. The observer, unless it is NULL, is asked to repeat the entries of the
 * hosts files that it has read, so that the addresses of allowed names are opened again.
 */
void gate_set_rules(struct gate *gate, const struct rules *rules, struct observer *observer);
