/*
 * Denies a cgroup's egress, except to allowed hosts, and holds back what it sends there until the
 * analyser has judged it. It works through the eBPF sensor's programs and maps.
 */
#pragma once

#include "facts/container.h"
#include "rules/rules.h"
#include "sensor/sensor.h"

struct enforcer;
struct table;

/* In the supervisor. sensor is an eBPF sensor that was made with options.enforce. */
struct enforcer *enforcer_new(struct sensor *sensor);
/* From now on, all egress that is not allowed is denied. */
int enforcer_start(struct enforcer *enforcer);
void enforcer_free(struct enforcer **enforcer);

bool enforcer_is_dry_run(const struct enforcer *enforcer);

/*
 * The analyser calls the functions from here on. This one sets the allowlist. The rules must stay
 * valid until its next call.
 */
void enforcer_allow(struct enforcer *enforcer, const struct rules *rules);
/* Gives a container's cgroup the allowlists that select it. Repeat it after enforcer_allow(). */
void enforcer_add_container(struct enforcer *enforcer, uint64_t cgroup,
                            const struct container *container);
/* Allowed names may be asked of this server, and its answers open their addresses. */
void enforcer_trust_resolver(struct enforcer *enforcer, const struct address *address);
/* Each allowed name is also allowed under the domains that are this table's keys. */
void enforcer_search_domains(struct enforcer *enforcer, const struct table *domains);
/* Allows the address that a hosts file gives to a name, if the name is allowed. */
void enforcer_open_address(struct enforcer *enforcer, const char *name,
                           const struct address *address);
/*
 * Call it after the first enforcer_allow(), for the peer of a connection that is older than the
 * watch. The address stays reachable if name is on the allowlist.
 */
void enforcer_keep_open(struct enforcer *enforcer, const char *name, const struct address *address);
/*
 * Completes a change of allowlist: closes the networks that neither the last enforcer_allow() nor
 * an enforcer_open_address() after it has named.
 */
void enforcer_close_rest(struct enforcer *enforcer);

/*
 * The two verdicts on an event's held socket. A released socket sends the bytes that were held. A
 * cut socket never sends again.
 */
void enforcer_release(struct enforcer *enforcer, const struct event *event);
void enforcer_cut(struct enforcer *enforcer, const struct event *event);
