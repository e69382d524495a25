/*
 * Counts what has been used of each grant's limits. Under `run` the counts are in memory. For a
 * lease its store keeps them, and may take a while to answer.
 */
#pragma once

#include "broker/grants/fit.h"

/* Times are in milliseconds since the epoch. */
struct quota {
    uint64_t key; /* the grant's */
    uint64_t requests;
    ARRAY(uint64_t)
    times; /* with "within": when the latest requests began, from index `oldest` on */
    size_t oldest;
    uint64_t in_progress;
    uint64_t tokens;
};

struct quota_list {
    struct quota *items;
    size_t count;
    size_t capacity;
};

enum quota_limit {
    LIMIT_NONE,
    LIMIT_TOKENS,
    LIMIT_REQUESTS,
    LIMIT_CONCURRENT,
};

struct quota_excess {
    enum quota_limit limit;
    uint64_t detail; /* the tokens that are used, or the milliseconds until a request can pass */
};

/* One request's claim on the limits of the grants that it fits. */
struct quota_claim {
    struct broker_session *session;
    const struct grant_list *grants;
    bool needs_slot; /* a WebSocket's message needs none, since its connection holds one */
    /* refusal is NULL if the request was counted, and may go on. */
    void (*decided)(struct quota_claim *claim, const struct refusal *refusal);
    void *pending;  /* the store's, until it has decided */
    uint64_t epoch; /* the store's, for giving a slot back */
};

struct quota_ops {
    /* Checks and counts in one step. It calls decided(), now or later. */
    void (*claim)(struct quota_claim *claim);
    /* For a claim that is pending. */
    void (*cancel)(struct quota_claim *claim);
    void (*give_back_slot)(const struct quota_claim *claim, const struct grant *grant);
    void (*spend_tokens)(struct broker_session *session, const struct grant *grant,
                         uint64_t tokens);
};

struct quotas {
    const struct quota_ops *ops;
    struct quota_list own;  /* under `run` */
    struct table *reported; /* with --learn: the uses that the analyser has been told of */
};

/* Adds an unused quota if the list has none for the key. It lasts until the next such call. */
struct quota *quota_list_get(struct quota_list *list, uint64_t key);
void quota_list_free(struct quota_list *list);
/* Returns whether each of the claim's grants has room. If not, the claim has been refused. */
bool quota_list_admits(struct quota_list *list, struct quota_claim *claim, uint64_t now);
void quota_list_count(struct quota_list *list, const struct quota_claim *claim, uint64_t now);

struct quota_excess quota_check(const struct quota *quota, const struct grant_limits *limits,
                                uint64_t now, bool needs_slot);
void quota_count_request(struct quota *quota, const struct grant_limits *limits, uint64_t now);
void quota_claim_refuse(struct quota_claim *claim, const struct grant *grant,
                        struct quota_excess excess);
