/* Counts what has been used of each grant's limits. */
#pragma once

#include "broker/exchange/session.h"

/* A zeroed quota is unused. */
struct quota {
    uint64_t requests;
    /* With "within": when each of the latest requests began. Once full, it is a ring. */
    ARRAY(uint64_t) times;
    uint64_t in_progress;
    uint64_t tokens;
};

struct quotas {
    struct quota *of_grant; /* in the order of the rules */
    size_t count;
    struct table *reported; /* with --learn: the uses that the analyser has been told of */
};

struct quota *quota_of(const struct broker_session *session, const struct grant *grant);

/*
 * Whether one more request may begin. If not, it appends the end of a sentence that names the
 * limit, and gives the seconds until a retry can pass, or 0 if none can. A WebSocket's message
 * needs no slot, since its connection holds one.
 */
bool quota_has_room(const struct quota *quota, const struct grant_limits *limits, uint64_t now,
                    bool needs_slot, struct buffer *why, uint64_t *retry_after);
void quota_count_request(struct quota *quota, const struct grant_limits *limits, uint64_t now);
