#include "broker/grants/quota.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/table.h"
#include "broker/grants/grants.h"

/* Past this, an old use may be reported again, which does no harm. */
#define REPORTED_MAX 16384

struct quotas *quotas_new(struct broker_session *session)
{
    struct quotas *quotas = xalloc(sizeof(*quotas));
    quotas->count = session->rules->grants.count;
    quotas->of_grant = xalloc((quotas->count + 1) * sizeof(struct quota));
    quotas->reported = session->learns ? table_new(REPORTED_MAX, NULL) : NULL;
    return quotas;
}

void quotas_free(struct quotas **quotas)
{
    struct quotas *taken = take_ptr(*quotas);
    if (!taken)
        return;
    for (size_t i = 0; i < taken->count; i++)
        array_free(&taken->of_grant[i].times);
    free(taken->of_grant);
    table_free(&taken->reported);
    free(taken);
}

struct quota *quota_of(const struct broker_session *session, const struct grant *grant)
{
    return &session->quotas->of_grant[grant - session->rules->grants.items];
}

/* The window slides, so no stretch of that length ever has more requests than the limit. */
static uint64_t next_request_time(const struct quota *quota, const struct grant_limits *limits)
{
    if (!limits->requests || quota->requests < limits->requests)
        return 0;
    if (!limits->within)
        return NEVER;
    return quota->times.items[quota->requests % limits->requests] + limits->within * SECOND;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

bool quota_has_room(const struct quota *quota, const struct grant_limits *limits, uint64_t now,
                    bool needs_slot, struct buffer *why, uint64_t *retry_after)
{
    uint64_t next = next_request_time(quota, limits);
    *retry_after = 0;
    if (limits->tokens && quota->tokens > limits->tokens) {
        buffer_format(why, "%" PRIu64 " model tokens, and %" PRIu64 " have been used",
                      limits->tokens, quota->tokens);
    } else if (next == NEVER) {
        buffer_format(why, "%" PRIu64 " request%s in all", limits->requests,
                      plural(limits->requests));
    } else if (next > now) {
        buffer_format(why, "%" PRIu64 " request%s in %" PRIu64 " second%s", limits->requests,
                      plural(limits->requests), limits->within, plural(limits->within));
        *retry_after = (next - now + SECOND - 1) / SECOND;
    } else if (needs_slot && limits->concurrent && quota->in_progress >= limits->concurrent) {
        buffer_format(why, "%" PRIu64 " concurrent request%s", limits->concurrent,
                      plural(limits->concurrent));
        *retry_after = 1;
    } else {
        return true;
    }
    return false;
}

void quota_count_request(struct quota *quota, const struct grant_limits *limits, uint64_t now)
{
    if (limits->within && quota->times.count < limits->requests)
        *array_push(&quota->times) = now;
    else if (limits->within)
        quota->times.items[quota->requests % limits->requests] = now;
    quota->requests++;
}
