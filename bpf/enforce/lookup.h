/*
 * DNS under enforcement: only allowed names may be asked for, and their answers open addresses.
 *
 * Both functions take a packet's payload, which is len bytes of s->data. With framed, it came over
 * TCP, where each message follows its length.
 */
#pragma once

#include "lib/scratch.h"

enum query_verdict {
    QUERY_DENIED,
    QUERY_ALLOWED,
    QUERY_COULD_LEAK, /* allowed, but a wildcard matched enough text to hold a secret */
};

/* cgroup is the sender's. Leaves the last name that it read in s->spare, for a denial's report. */
enum query_verdict judge_queries(struct hook_scratch *s, u64 len, bool framed, u64 cgroup);

/* Opens the addresses in answers for allowed names, in the network namespace with this cookie. */
int open_answers(struct hook_scratch *s, u64 len, bool framed, u64 netns);
