#include "broker/grants/quota.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/table.h"
#include "broker/grants/grants.h"

/* Past this, an old use may be reported again, which does no harm. */
#define REPORTED_MAX 16384
#define MS_PER_SECOND 1000

struct quota *quota_list_get(struct quota_list *list, uint64_t key)
{
    array_each(quota, list) {
        if (quota->key == key)
            return quota;
    }
    struct quota *added = array_push(list);
    added->key = key;
    return added;
}

void quota_list_free(struct quota_list *list)
{
    array_each(quota, list)
        array_free(&quota->times);
    array_free(list);
}

/* The window slides, so no stretch of that length ever has more requests than the limit. */
static uint64_t next_request_time(const struct quota *quota, const struct grant_limits *limits)
{
    if (!limits->within)
        return limits->requests && quota->requests >= limits->requests ? NEVER : 0;
    if (quota->times.count - quota->oldest < limits->requests)
        return 0;
    return quota->times.items[quota->times.count - limits->requests] +
           limits->within * MS_PER_SECOND;
}

struct quota_excess quota_check(const struct quota *quota, const struct grant_limits *limits,
                                uint64_t now, bool needs_slot)
{
    uint64_t next = next_request_time(quota, limits);
    if (limits->tokens && quota->tokens > limits->tokens)
        return (struct quota_excess){LIMIT_TOKENS, quota->tokens};
    if (next > now)
        return (struct quota_excess){LIMIT_REQUESTS, next - now};
    if (needs_slot && limits->concurrent && quota->in_progress >= limits->concurrent)
        return (struct quota_excess){LIMIT_CONCURRENT, 0};
    return (struct quota_excess){LIMIT_NONE, 0};
}

/* Moving the rest only once half has aged out keeps the work linear. */
static void forget_old_times(struct quota *quota, uint64_t window, uint64_t now)
{
    while (quota->oldest < quota->times.count && quota->times.items[quota->oldest] + window <= now)
        quota->oldest++;
    if (quota->oldest <= quota->times.count / 2)
        return;
    quota->times.count -= quota->oldest;
    memmove(quota->times.items, quota->times.items + quota->oldest,
            quota->times.count * sizeof(*quota->times.items));
    quota->oldest = 0;
}

void quota_count_request(struct quota *quota, const struct grant_limits *limits, uint64_t now)
{
    quota->requests += limits->requests > 0;
    if (!limits->within)
        return;
    forget_old_times(quota, limits->within * MS_PER_SECOND, now);
    *array_push(&quota->times) = now;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void quota_claim_refuse(struct quota_claim *claim, const struct grant *grant,
                        struct quota_excess excess)
{
    const struct grant_limits *limits = &grant->limits;
    _cleanup_(buffer_free) struct buffer why = {0};
    uint64_t retry_after = 0;
    buffer_format(&why, "The grant for %s has a limit of ", grant_host_text(grant));
    if (excess.limit == LIMIT_TOKENS) {
        buffer_format(&why, "%" PRIu64 " model tokens, and %" PRIu64 " have been used.",
                      limits->tokens, excess.detail);
    } else if (excess.limit == LIMIT_CONCURRENT) {
        buffer_format(&why, "%" PRIu64 " concurrent request%s.", limits->concurrent,
                      plural(limits->concurrent));
        retry_after = 1;
    } else if (limits->within) {
        buffer_format(&why, "%" PRIu64 " request%s in %" PRIu64 " second%s.", limits->requests,
                      plural(limits->requests), limits->within, plural(limits->within));
        retry_after = (excess.detail + MS_PER_SECOND - 1) / MS_PER_SECOND;
    } else {
        buffer_format(&why, "%" PRIu64 " request%s in all.", limits->requests,
                      plural(limits->requests));
    }
    claim->decided(claim, &(struct refusal){429, "over_limit", why.data, retry_after});
}

bool quota_list_admits(struct quota_list *list, struct quota_claim *claim, uint64_t now)
{
    array_each(grant, claim->grants) {
        if (!grant_has_limits(*grant))
            continue;
        struct quota_excess excess = quota_check(quota_list_get(list, (*grant)->key),
                                                 &(*grant)->limits, now, claim->needs_slot);
        if (excess.limit) {
            quota_claim_refuse(claim, *grant, excess);
            return false;
        }
    }
    return true;
}

void quota_list_count(struct quota_list *list, const struct quota_claim *claim, uint64_t now)
{
    array_each(grant, claim->grants) {
        if (!grant_has_limits(*grant))
            continue;
        struct quota *quota = quota_list_get(list, (*grant)->key);
        quota_count_request(quota, &(*grant)->limits, now);
        quota->in_progress += claim->needs_slot && (*grant)->limits.concurrent;
    }
}

static void claim_in_memory(struct quota_claim *claim)
{
    struct quota_list *list = &claim->session->quotas->own;
    uint64_t now = clock_epoch_ms();
    if (!quota_list_admits(list, claim, now))
        return;
    quota_list_count(list, claim, now);
    claim->decided(claim, NULL);
}

static void give_back_in_memory(const struct quota_claim *claim, const struct grant *grant)
{
    quota_list_get(&claim->session->quotas->own, grant->key)->in_progress--;
}

static void spend_in_memory(struct broker_session *session, const struct grant *grant,
                            uint64_t tokens)
{
    quota_list_get(&session->quotas->own, grant->key)->tokens += tokens;
}

struct quotas *quotas_new(struct broker_session *session)
{
    static const struct quota_ops in_memory = {claim_in_memory, NULL, give_back_in_memory,
                                               spend_in_memory};

    struct quotas *quotas = xalloc(sizeof(*quotas));
    quotas->ops = &in_memory;
    quotas->reported = session->learns ? table_new(REPORTED_MAX, NULL) : NULL;
    return quotas;
}

void quotas_free(struct quotas **quotas)
{
    struct quotas *taken = take_ptr(*quotas);
    if (!taken)
        return;
    quota_list_free(&taken->own);
    table_free(&taken->reported);
    free(taken);
}
