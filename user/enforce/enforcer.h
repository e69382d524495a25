/*
 * Denies a cgroup's egress, except to allowed hosts, and holds back what it sends there until the
 * analyser has judged it. It works through the eBPF sensor's programs and maps.
 */
#pragma once

#include "sensor/sensor.h"

struct enforcer;
struct table;

/* In the supervisor. sensor is an eBPF sensor that was made with options.enforce. */
struct enforcer *enforcer_new(struct sensor *sensor);
/* From now on, all egress that is not allowed is denied. */
int enforcer_start(struct enforcer *enforcer);
void enforcer_free(struct enforcer **enforcer);

/* The rest is for the analyser. Sets the allowlist, which must outlive the next call. */
void enforcer_allow(struct enforcer *enforcer, const struct hosts *allowed,
                    const struct hosts *internal);
/* Allowed names may be asked of this server, and its answers open their addresses. */
void enforcer_trust_resolver(struct enforcer *enforcer, const struct address *address);
/* Each allowed name is also allowed under the domains that are this table's keys. */
void enforcer_search_domains(struct enforcer *enforcer, const struct table *domains);
/* The hosts file gives an allowed name this address. Port 0 is any. */
void enforcer_open_address(struct enforcer *enforcer, const struct address *address, uint16_t port);
/* Before the start: connections older than the watch may go on to an allowed name's address. */
void enforcer_keep_open(struct enforcer *enforcer, const char *name, const struct address *address);
/* Closes the addresses that were named neither by the last allowlist nor since. */
void enforcer_close_rest(struct enforcer *enforcer);

/* The event's socket may send what it was held for, or must never send again. */
void enforcer_release(struct enforcer *enforcer, const struct event *event);
void enforcer_cut(struct enforcer *enforcer, const struct event *event);
