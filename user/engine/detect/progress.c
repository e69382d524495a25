#include "engine/detect/progress.h"

#include "engine/common/hash.h"

#define MAX_EXAMPLES 8
#define MAX_UPSTREAM 64

struct progress_key {
    uint64_t rule; /* a hash of the rule's id, which survives a reload, and of its "per" values */
    struct process_id process;
};

/* One match that a count remembers. */
struct occurrence {
    uint64_t value;
    uint64_t time;
};

struct rule_progress {
    uint64_t expires;
    struct rule_history history;
    /* For a sequence: when the latest attempt that reached each step began. */
    uint64_t started[RULE_MAX_STEPS];
    ARRAY(struct occurrence) occurrences; /* for a count; the oldest first */
    size_t expired;                       /* how many of those are only waiting to be dropped */
    bool complete;
    bool reported;
};

/* The records of the processes that an observation's data may have come through. */
struct upstream {
    const struct rule_progress *items[MAX_UPSTREAM];
    size_t count;
    bool is_cut; /* there were more */
};

static void progress_free(void *value)
{
    struct rule_progress *progress = value;
    credentials_free(&progress->history.credentials);
    free(progress->history.origin);
    strings_free(&progress->history.values);
    array_free(&progress->occurrences);
    free(progress);
}

struct table *progress_table_new(void)
{
    return table_named("engine_sequences", table_new(MAX_PROGRESS, progress_free));
}

static struct progress_key key_of(const struct engine_env *env, const struct rule *rule,
                                  const struct observation *seen)
{
    struct progress_key key = {hash_text(rule->form, rule->id), {0}};
    if (rule->scope != ALONG_SANDBOX)
        key.process = seen->lineage->id;
    if (rule->per) {
        _cleanup_(buffer_free) struct buffer values = {0};
        observation_format(seen, env->rules, rule->per, &values);
        key.rule = hash_text(key.rule, values.data);
    }
    return key;
}

static struct rule_progress *find_or_add(struct table *table, const struct engine_env *env,
                                         const struct observation *seen, struct progress_key key)
{
    struct rule_progress *progress = table_get(table, KEY(key));
    if (progress && progress->expires >= env->now)
        return progress;

    table_remove(table, KEY(key));
    table_each(entry, table) {
        if (((struct rule_progress *)table_value(entry))->expires >= env->now)
            break;
        table_remove_entry(table, entry);
    }
    if (table_count(table) == table_limit(table))
        totals_add_loss(&seen->sandbox->totals, "sequences_evicted", 1);
    if (seen->process)
        seen->process->has_progress = true;
    return table_put(table, KEY(key), xalloc(sizeof(*progress)));
}

static void consider(struct upstream *upstream, const struct engine_env *env,
                     const struct table *table, struct progress_key key)
{
    const struct rule_progress *progress = table_peek(table, KEY(key));
    if (!progress || progress->expires < env->now)
        return;
    for (size_t i = 0; i < upstream->count; i++) {
        if (upstream->items[i] == progress)
            return;
    }
    if (upstream->count < MAX_UPSTREAM)
        upstream->items[upstream->count++] = progress;
    else
        upstream->is_cut = true;
}

static void consider_hops(struct upstream *upstream, const struct engine_env *env,
                          const struct table *table, uint64_t rule, const struct hop_chain *chain)
{
    for (; chain; chain = chain->before) {
        if (chain->hop.process.pid)
            consider(upstream, env, table, (struct progress_key){rule, chain->hop.process});
    }
}

static void find_upstream(struct upstream *upstream, const struct engine_env *env,
                          const struct table *table, const struct rule *rule,
                          const struct observation *seen, struct progress_key key)
{
    upstream->count = 0;
    upstream->is_cut = false;
    consider(upstream, env, table, key);
    if (rule->scope != ALONG_FLOW)
        return;

    /* A child that has not called exec has all of its parent's memory. */
    for (const struct lineage *above = seen->lineage->parent;
         above && above->image == seen->lineage->image; above = above->parent)
        consider(upstream, env, table, (struct progress_key){key.rule, above->id});
    if (seen->leak) {
        consider_hops(upstream, env, table, key.rule, seen->leak->chain);
    } else if (seen->process) {
        array_each(entry, &seen->process->mark)
            consider_hops(upstream, env, table, key.rule, entry->chain);
    }
}

/* The rule did not advance. If records were left out, one of those might have let it. */
static void count_cut(const struct upstream *upstream, const struct observation *seen)
{
    if (upstream->is_cut)
        totals_add_loss(&seen->sandbox->totals, "sequences_evicted", 1);
}

static void remember(struct rule_history *history, const struct credentials *credentials,
                     const char *origin)
{
    array_each(credential, credentials)
        credentials_add_once(&history->credentials, *credential);
    if (!history->origin)
        history->origin = xstrdup(origin);
}

/* Of the records that have reached a step, the one whose attempt began last. */
static const struct rule_progress *furthest(const struct upstream *upstream, size_t step)
{
    const struct rule_progress *best = NULL;
    for (size_t i = 0; i < upstream->count; i++) {
        if (upstream->items[i]->started[step] > (best ? best->started[step] : 0))
            best = upstream->items[i];
    }
    return best;
}

/* Goes from the last step to the first, so that one observation advances an attempt by one step. */
static enum advance advance_sequence(struct table *table, const struct engine_env *env,
                                     const struct rule *rule, const struct observation *seen,
                                     uint32_t steps, struct rule_progress **out)
{
    struct progress_key key = key_of(env, rule, seen);
    enum advance advance = ADVANCE_PARTIAL;
    for (size_t step = rule->steps.count; step-- > 0;) {
        if (!(steps & 1U << step))
            continue;
        uint64_t started = env->now;
        _cleanup_(credentials_free) struct credentials credentials = {0};
        _cleanup_free_ char *origin = NULL;
        if (step) {
            struct upstream upstream;
            find_upstream(&upstream, env, table, rule, seen, key);
            const struct rule_progress *before = furthest(&upstream, step - 1);
            if (!before || before->started[step - 1] + rule->window < env->now) {
                count_cut(&upstream, seen);
                continue;
            }
            /*
             * These are copied, since adding this process's record may evict the one that they are
             * in.
             */
            started = before->started[step - 1];
            origin = xstrdup(before->history.origin);
            array_each(credential, &before->history.credentials)
                *array_push(&credentials) = credential_ref(*credential);
        }
        struct rule_progress *progress = *out = find_or_add(table, env, seen, key);
        remember(&progress->history, &credentials, origin);
        remember(&progress->history, &seen->credentials, seen->origin);
        progress->started[step] = MAX(progress->started[step], started);
        progress->expires = MAX(progress->expires, started + rule->window);
        if (step == rule->steps.count - 1)
            advance = ADVANCE_COMPLETE;
    }
    return advance;
}

static void drop_before(struct rule_progress *progress, uint64_t time)
{
    __auto_type list = &progress->occurrences;
    while (progress->expired < list->count && list->items[progress->expired].time < time)
        progress->expired++;
    if (progress->expired * 2 > list->count) {
        list->count -= progress->expired;
        memmove(list->items, list->items + progress->expired, list->count * sizeof(*list->items));
        progress->expired = 0;
    }
}

static struct occurrence *find_value(const struct rule_progress *progress, uint64_t value)
{
    for (size_t i = progress->expired; i < progress->occurrences.count; i++) {
        if (progress->occurrences.items[i].value == value)
            return &progress->occurrences.items[i];
    }
    return NULL;
}

static void add_occurrence(struct rule_progress *progress, const struct rule *rule,
                           struct occurrence occurrence)
{
    struct occurrence *earlier = rule->distinct ? find_value(progress, occurrence.value) : NULL;
    if (earlier)
        array_remove(&progress->occurrences, earlier - progress->occurrences.items);
    *array_push(&progress->occurrences) = occurrence;
}

/* Along a flow, the matches of the processes upstream count too. */
static size_t count_upstream(const struct upstream *upstream, const struct rule_progress *own,
                             const struct rule *rule, uint64_t since)
{
    struct rule_progress merged = {0};
    for (size_t i = 0; i < upstream->count; i++) {
        if (upstream->items[i] == own)
            continue;
        array_each(occurrence, &upstream->items[i]->occurrences) {
            if (occurrence->time >= since &&
                !(rule->distinct && find_value(own, occurrence->value)))
                add_occurrence(&merged, rule, *occurrence);
        }
    }
    free(merged.occurrences.items);
    return merged.occurrences.count;
}

static enum advance advance_count(struct table *table, const struct engine_env *env,
                                  const struct rule *rule, const struct observation *seen,
                                  struct rule_progress **out)
{
    struct progress_key key = key_of(env, rule, seen);
    struct rule_progress *progress = *out = find_or_add(table, env, seen, key);
    remember(&progress->history, &seen->credentials, seen->origin);
    if (progress->complete)
        return progress->reported ? ADVANCE_REPEAT : ADVANCE_COMPLETE;

    _cleanup_(buffer_free) struct buffer value = {0};
    observation_format(seen, env->rules, rule->distinct, &value);
    if (value.len && progress->history.values.count < MAX_EXAMPLES)
        strings_add_once(&progress->history.values, value.data);

    uint64_t since = env->now - MIN(rule->window, env->now);
    drop_before(progress, since);
    add_occurrence(progress, rule, (struct occurrence){hash_text(0, value.data), env->now});
    progress->expires = env->now + rule->window;

    size_t count = progress->occurrences.count - progress->expired;
    if (rule->scope == ALONG_FLOW) {
        struct upstream upstream;
        find_upstream(&upstream, env, table, rule, seen, key);
        count += count_upstream(&upstream, progress, rule, since);
        if (count < rule->at_least)
            count_cut(&upstream, seen);
    }
    progress->complete = count >= rule->at_least;
    return progress->complete ? ADVANCE_COMPLETE : ADVANCE_PARTIAL;
}

enum advance progress_advance(struct table *table, const struct engine_env *env,
                              const struct rule *rule, const struct observation *observation,
                              uint32_t steps, struct rule_progress **out)
{
    return rule->form == RULE_COUNT ? advance_count(table, env, rule, observation, out)
                                    : advance_sequence(table, env, rule, observation, steps, out);
}

const struct rule_history *progress_history(const struct rule_progress *progress)
{
    return &progress->history;
}

void progress_set_reported(struct rule_progress *progress)
{
    progress->reported = true;
}

void progress_forget(struct table *table, const struct rule *rule, struct process_id process)
{
    struct progress_key key = {hash_text(rule->form, rule->id), process};
    table_remove(table, KEY(key));
}
