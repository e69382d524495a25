/*
 * The store that brokers share. Nothing of it is cached: each request asks, so a quota is exact and
 * a revocation holds for the next request anywhere. Open streams learn of one from a poll.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "broker/lease/scripts.h"
#include "broker/lease/store.h"
#include "broker/lease/valkey.h"
#include "broker/tap/tap.h"

struct spent_tokens {
    struct shared_store *shared;
    char *id;
    uint64_t serial, grant, tokens;
};

struct shared_store {
    struct lease_store store;
    struct valkey *valkey;
    const char *authority;
    struct broker_link *analyser;
    char *problem; /* that was logged last, until the store works again */
    bool is_polling;
    ARRAY(struct spent_tokens *) unsent; /* while the store is away */
};

struct store_call {
    store_handler *handler;
    void *context;
    struct lease *added;
};

struct pending_claim {
    struct shared_store *shared;
    struct quota_claim *claim; /* NULL once it is cancelled */
    uint64_t serial, epoch;
    ARRAY(uint64_t) slots; /* the keys of the grants that it takes a slot of */
};

static struct shared_store *shared_of(struct lease_store *store)
{
    return container_of(store, struct shared_store, store);
}

static void add_number(struct strings *arguments, uint64_t number)
{
    *array_push(arguments) = xformat("%" PRIu64, number);
}

static void add_hex(struct strings *arguments, uint64_t number)
{
    *array_push(arguments) = xformat("%016" PRIx64, number);
}

static void eval_on_lease(struct shared_store *shared, const char *script, const char *id,
                          const struct strings *arguments, valkey_handler *handler, void *context)
{
    _cleanup_free_ char *key = xformat(LEASE_KEY "%s", id);
    valkey_eval(shared->valkey, script, key, arguments, handler, context);
}

/* These two give "" and 0 for an element that is missing. */
static const char *text_at(const redisReply *list, size_t index)
{
    return index < list->elements && list->element[index]->str ? list->element[index]->str : "";
}

static uint64_t number_at(const redisReply *list, size_t index)
{
    return index < list->elements ? list->element[index]->integer : 0;
}

static struct store_call *store_call_new(store_handler *handler, void *context)
{
    struct store_call *call = xalloc(sizeof(*call));
    *call = (struct store_call){handler, context, NULL};
    return call;
}

static void on_added(const redisReply *reply, const char *problem, void *context)
{
    _cleanup_free_ struct store_call *call = context;
    const char *authorities = reply ? reply->str : NULL;
    call->handler(&(struct store_answer){problem, authorities ? call->added : NULL, authorities},
                  call->context);
    lease_free(&call->added);
}

static void shared_add(struct lease_store *store, const struct lease *lease, store_handler *handler,
                       void *context)
{
    struct buffer record = {0};
    lease_write(lease, &(struct json_writer){.out = &record}, NULL);
    _cleanup_(strings_free) struct strings arguments = {0};
    strings_add(&arguments, lease->id);
    *array_push(&arguments) = buffer_take(&record);
    add_hex(&arguments, lease->serial);
    add_number(&arguments, lease->started);
    add_number(&arguments, lease->expires);
    add_number(&arguments, lease->expires - lease->started + LEASE_REMEMBERED_MS);
    strings_add(&arguments, shared_of(store)->authority);
    struct store_call *call = store_call_new(handler, context);
    call->added = lease_copy(lease);
    eval_on_lease(shared_of(store), add_script, lease->id, &arguments, on_added, call);
}

static void on_found(const redisReply *reply, const char *problem, void *context)
{
    _cleanup_free_ struct store_call *call = context;
    _cleanup_(json_free) cJSON *record = reply ? cJSON_Parse(text_at(reply, 0)) : NULL;
    _cleanup_(lease_free) struct lease *lease = lease_read(record);
    if (reply && lease)
        lease->revoked = strtoull(text_at(reply, 1), NULL, 10);
    call->handler(&(struct store_answer){problem, .lease = lease}, call->context);
}

static void shared_find(struct lease_store *store, const char *id, store_handler *handler,
                        void *context)
{
    eval_on_lease(shared_of(store), find_script, id, &(struct strings){0}, on_found,
                  store_call_new(handler, context));
}

static void shared_revoke(struct lease_store *store, const char *id, store_handler *handler,
                          void *context)
{
    _cleanup_(strings_free) struct strings arguments = {0};
    strings_add(&arguments, id);
    add_number(&arguments, clock_epoch_ms());
    add_number(&arguments, LEASE_REMEMBERED_MS);
    eval_on_lease(shared_of(store), revoke_script, id, &arguments, on_found,
                  store_call_new(handler, context));
}

/* The slots of an earlier connection are freed when its key expires. */
static void give_back(struct shared_store *shared, uint64_t serial, uint64_t grant, uint64_t epoch)
{
    if (epoch != valkey_epoch(shared->valkey))
        return;
    _cleanup_free_ char *key = xformat("credtrace:slots:%016" PRIx64 ":%016" PRIx64, serial, grant);
    _cleanup_(strings_free) struct strings arguments = {0};
    add_hex(&arguments, epoch);
    valkey_eval(shared->valkey, give_back_script, key, &arguments, NULL, NULL);
}

static void shared_give_back(const struct quota_claim *claim, const struct grant *grant)
{
    const struct leased_session *leased = leased_session_of(claim->session);
    give_back(shared_of(leased->store), leased->lease->serial, grant->key, claim->epoch);
}

static void decide(struct quota_claim *claim, const redisReply *reply)
{
    uint64_t number = reply ? number_at(reply, 0) : 0;
    if (!reply || reply->type != REDIS_REPLY_ARRAY || number > claim->grants->count)
        claim->decided(claim, &store_is_away);
    else if (!number)
        claim->decided(claim, reply->elements ? &revoked_refusal : NULL);
    else
        quota_claim_refuse(claim, claim->grants->items[number - 1],
                           (struct quota_excess){number_at(reply, 1), number_at(reply, 2)});
}

static void on_claimed(const redisReply *reply, _unused_ const char *problem, void *context)
{
    _cleanup_free_ struct pending_claim *pending = context;
    if (pending->claim) {
        decide(pending->claim, reply);
    } else if (reply && !reply->elements) {
        array_each(grant, &pending->slots)
            give_back(pending->shared, pending->serial, *grant, pending->epoch);
    }
    array_free(&pending->slots);
}

static void shared_claim(struct quota_claim *claim)
{
    const struct leased_session *leased = leased_session_of(claim->session);
    struct shared_store *shared = shared_of(leased->store);
    const struct refusal *ended = lease_refusal(leased->lease);
    if (ended)
        return claim->decided(claim, ended);

    struct pending_claim *pending = claim->pending = xalloc(sizeof(*pending));
    *pending = (struct pending_claim){shared, claim, leased->lease->serial,
                                      .epoch = valkey_epoch(shared->valkey)};
    if (claim->needs_slot)
        claim->epoch = pending->epoch;
    _cleanup_(strings_free) struct strings arguments = {0};
    add_hex(&arguments, pending->serial);
    add_hex(&arguments, pending->epoch);
    add_number(&arguments, claim->needs_slot);
    array_each(grant, claim->grants) {
        const struct grant_limits *limits = &(*grant)->limits;
        add_hex(&arguments, (*grant)->key);
        add_number(&arguments, limits->requests);
        add_number(&arguments, limits->within * (SECOND / MILLISECOND));
        add_number(&arguments, limits->concurrent);
        add_number(&arguments, limits->tokens);
        if (claim->needs_slot && limits->concurrent)
            *array_push(&pending->slots) = (*grant)->key;
    }
    eval_on_lease(shared, claim_script, leased->lease->id, &arguments, on_claimed, pending);
}

static void shared_cancel(struct quota_claim *claim)
{
    ((struct pending_claim *)take_ptr(claim->pending))->claim = NULL;
}

/* Tokens that a stream used while the store was away are charged once it is back. */
static void on_spent(const redisReply *reply, _unused_ const char *problem, void *context)
{
    struct spent_tokens *spent = context, *earlier = NULL;
    array_each(unsent, &spent->shared->unsent) {
        if ((*unsent)->serial == spent->serial && (*unsent)->grant == spent->grant)
            earlier = *unsent;
    }
    if (!reply && !earlier) {
        *array_push(&spent->shared->unsent) = spent;
        return;
    }
    if (!reply)
        earlier->tokens += spent->tokens;
    free(spent->id);
    free(spent);
}

static void send_spent(struct spent_tokens *spent)
{
    _cleanup_(strings_free) struct strings arguments = {0};
    add_hex(&arguments, spent->serial);
    add_hex(&arguments, spent->grant);
    add_number(&arguments, spent->tokens);
    eval_on_lease(spent->shared, spend_script, spent->id, &arguments, on_spent, spent);
}

static void shared_spend(struct broker_session *session, const struct grant *grant, uint64_t tokens)
{
    const struct leased_session *leased = leased_session_of(session);
    struct spent_tokens *spent = xalloc(sizeof(*spent));
    *spent = (struct spent_tokens){shared_of(leased->store), xstrdup(leased->lease->id),
                                   leased->lease->serial, grant->key, tokens};
    send_spent(spent);
}

static void note_state(struct shared_store *shared, const char *problem)
{
    shared->store.is_up = !problem;
    if (text_equal(shared->problem, problem))
        return;
    if (problem)
        broker_link_log(shared->analyser, LOG_LEVEL_WARNING, "all requests are refused. %s",
                        problem);
    else
        broker_link_log(shared->analyser, LOG_LEVEL_NOTE, "the store at %s works again",
                        shared->store.name);
    free(shared->problem);
    shared->problem = xstrdup(problem);
}

static void on_polled(const redisReply *reply, const char *problem, void *context)
{
    struct shared_store *shared = context;
    struct lease_store *store = &shared->store;
    shared->is_polling = false;
    note_state(shared, problem);
    if (!reply)
        return;
    store->in_force = number_at(reply, 0);
    for (size_t at = 1; at < reply->elements; at += 2)
        store->on_gone(text_at(reply, at), strtoull(text_at(reply, at + 1), NULL, 16),
                       store->context);
    array_each(spent, &shared->unsent)
        send_spent(*spent);
    array_free(&shared->unsent);
}

static void shared_tick(struct lease_store *store, const lease_list *busy)
{
    struct shared_store *shared = shared_of(store);
    valkey_tick(shared->valkey);
    if (shared->is_polling)
        return;
    shared->is_polling = true;
    _cleanup_(strings_free) struct strings arguments = {0};
    add_hex(&arguments, valkey_epoch(shared->valkey));
    add_number(&arguments, clock_epoch_ms());
    strings_add(&arguments, shared->authority);
    array_each(lease, busy) {
        strings_add(&arguments, (*lease)->id);
        add_hex(&arguments, (*lease)->serial);
    }
    valkey_eval(shared->valkey, poll_script, LEASES_KEY, &arguments, on_polled, shared);
}

struct lease_store *shared_store_new(struct broker_session *root,
                                     const struct store_address *address, const char *authority)
{
    static const struct store_ops ops = {
        shared_add,
        shared_find,
        shared_revoke,
        shared_tick,
        {shared_claim, shared_cancel, shared_give_back, shared_spend}};

    struct shared_store *shared = xalloc(sizeof(*shared));
    *shared = (struct shared_store){{&ops, .name = address->name},
                                    valkey_new(root, address),
                                    authority,
                                    .analyser = root->link};
    return &shared->store;
}
