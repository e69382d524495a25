#include "broker/supply/supply.h"

#include <event2/event.h>
#include <sodium.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "broker/common/keyring.h"

#define BACKOFF_MIN SECOND
#define BACKOFF_MAX MINUTE
/* At once, for all sandboxes. A restart must not send an issuer a request for each lease. */
#define IN_FLIGHT_MAX 16

/* Times are CLOCK_BOOTTIME, which goes on while a laptop sleeps. */
struct backoff {
    unsigned failures; /* in a row */
    uint64_t until;
    char *problem;
};

/* What is known of one source, whichever sandbox asked it. */
struct source_state {
    char *variable;
    struct backoff backoff;
    size_t in_flight;
    struct supply *queue; /* those that wait for their turn to ask */
    struct supply *shared;
};

struct supplier {
    struct event_base *events;
    struct broker_link *link, *analyser;
    struct table *sources; /* of struct source_state, by variable */
    struct table *tickets; /* of struct supply_ticket */
    uint64_t last_ticket;
    uint64_t renewals, failures;
    bool is_alone;
};

struct supply_ticket {
    struct source_state *source;
    struct supply *supply; /* NULL once it has lost interest */
    uint64_t asked;
};

struct supply {
    struct supplier *supplier;
    struct source_state *source;
    const char *sandbox;
    const struct strings *grant_names;
    char *definition;
    char *kind;
    uint64_t lease;

    struct source_value value;
    uint64_t version;
    uint64_t renew_at, use_until;
    bool was_used; /* since it was last renewed */
    struct event *timer;

    struct backoff backoff;
    struct supply_ticket *ticket;
    bool is_queued;
    struct supply_waiter *waiters;
    struct supply *prev, *next;
};

static uint64_t now(void)
{
    return clock_read(CLOCK_BOOTTIME);
}

static uint64_t later(uint64_t time, uint64_t delay)
{
    return delay == NEVER ? NEVER : time + delay;
}

/* The jitter keeps several brokers from all coming back at one moment. */
static void back_off(struct backoff *backoff, const struct source_value *failure)
{
    uint64_t delay = MIN(BACKOFF_MIN << MIN(backoff->failures, 8), BACKOFF_MAX);
    delay -= randombytes_uniform(delay / MILLISECOND / 4) * MILLISECOND;
    backoff->failures++;
    backoff->until = now() + MAX(delay, failure->terms.retry_after);
    free(backoff->problem);
    backoff->problem = xstrdup(failure->problem.data);
}

static void backoff_clear(struct backoff *backoff)
{
    free(backoff->problem);
    *backoff = (struct backoff){0};
}

/* The one that bars the supply from asking now, or NULL. */
static const struct backoff *backoff_of(const struct supply *supply)
{
    const struct backoff *own = &supply->backoff, *common = &supply->source->backoff;
    const struct backoff *longer = own->until > common->until ? own : common;
    return longer->until > now() ? longer : NULL;
}

static bool is_usable(const struct supply *supply)
{
    return now() < supply->use_until;
}

static bool is_asking(const struct supply *supply)
{
    return supply->ticket || supply->is_queued;
}

static void tell(const struct supply *supply, struct supply_waiter *waiter, const char *problem)
{
    const struct backoff *backoff = backoff_of(supply);
    waiter->ready(waiter, problem, backoff ? (backoff->until - now()) / SECOND + 1 : 1);
}

/* A waiter may wait again from within ready(), so only those that are there now are told. */
static void release_waiters(struct supply *supply, const char *problem)
{
    size_t count;
    struct supply_waiter *waiter;
    DL_COUNT(supply->waiters, waiter, count);
    while (count-- && (waiter = supply->waiters)) {
        supply_cancel(waiter);
        tell(supply, waiter, is_usable(supply) ? NULL : problem);
    }
}

static void wake_at(struct supply *supply, uint64_t time)
{
    uint64_t delay = time - MIN(time, now()) + MILLISECOND;
    struct timeval timeout = {(time_t)(delay / SECOND),
                              (suseconds_t)(delay % SECOND / MICROSECOND)};
    if (time != NEVER && !supply->value.terms.waits_for_next)
        evtimer_add(supply->timer, &timeout);
}

static void send_question(struct supply *supply)
{
    struct supplier *supplier = supply->supplier;
    struct fetch_record record = {++supplier->last_ticket, supply->grant_names != NULL};
    supply->ticket =
        table_put(supplier->tickets, KEY(record.ticket), xalloc(sizeof(*supply->ticket)));
    *supply->ticket = (struct supply_ticket){supply->source, supply, now()};
    supply->source->in_flight++;

    _cleanup_(buffer_free) struct buffer texts = {0};
    record_add_text(&texts, supply->source->variable);
    record_add_text(&texts, supply->sandbox);
    for (size_t i = 0; supply->grant_names && i < supply->grant_names->count; i++)
        record_add_text(&texts, supply->grant_names->items[i]);
    broker_link_send(supplier->link, RECORD_FETCH, RECORD_PART(record), slice_of_buffer(&texts));
}

static void leave_queue(struct supply *supply)
{
    if (supply->is_queued)
        DL_DELETE(supply->source->queue, supply);
    supply->is_queued = false;
}

/* After a failure one question goes first, to see whether the source is back. */
static void serve_queue(struct source_state *source)
{
    while (source->queue) {
        struct supply *supply = source->queue;
        const struct backoff *backoff = backoff_of(supply);
        if (!backoff && source->in_flight >= (source->backoff.failures ? 1 : IN_FLIGHT_MAX))
            return;
        leave_queue(supply);
        if (backoff) {
            wake_at(supply, backoff->until);
            release_waiters(supply, backoff->problem);
        } else {
            send_question(supply);
        }
    }
}

void supply_prepare(struct supply *supply)
{
    if (now() < supply->renew_at || is_asking(supply) || backoff_of(supply) ||
        supply->supplier->is_alone)
        return;
    supply->is_queued = true;
    DL_APPEND(supply->source->queue, supply);
    serve_queue(supply->source);
}

/* A credential that nobody has used since its last renewal is left to expire. */
static void on_timer(_unused_ int fd, _unused_ short what, void *context)
{
    struct supply *supply = context;
    if (supply->was_used && is_usable(supply))
        supply_prepare(supply);
}

static bool is_same(const struct buffer *one, const struct buffer *other)
{
    return text_equal(buffer_text(one), buffer_text(other));
}

static void report_secret(const struct supply *supply, const char *kind, const struct buffer *text)
{
    _cleanup_free_ char *origin = xformat("env:%s", supply->source->variable);
    const struct brokered secret = {.real = text->data,
                                    .kind = (char *)kind,
                                    .origin = origin,
                                    .label = supply->source->variable,
                                    .lease = supply->lease};
    if (text->len)
        brokered_send(supply->supplier->analyser, RECORD_ISSUED, &secret);
}

static void take_value(struct supply *supply, struct source_value *value, uint64_t asked)
{
    bool is_new = !is_same(&supply->value.secret, &value->secret) ||
                  !is_same(&supply->value.session_token, &value->session_token);
    source_value_free(&supply->value);
    supply->value = *value;
    *value = (struct source_value){0};
    supply->renew_at = later(asked, supply->value.terms.renew_after);
    supply->use_until = later(asked, supply->value.terms.use_until);
    supply->was_used = supply->waiters;
    supply->version += is_new;
    backoff_clear(&supply->backoff);
    wake_at(supply, supply->renew_at);
    if (is_new) {
        report_secret(supply, supply->kind, &supply->value.secret);
        report_secret(supply, "aws-session", &supply->value.session_token);
    }
    release_waiters(supply, "The credential has expired.");
}

/* A file costs nothing to try again, and is usually back within a moment. */
static void take_failure(struct supply *supply, const struct source_value *failure)
{
    if (!supply->backoff.failures && !failure->terms.fails_for_all)
        broker_link_log(supply->supplier->analyser, LOG_LEVEL_WARNING,
                        "the source of $%s failed%s%s: %s", supply->source->variable,
                        *supply->sandbox ? " for " : "", supply->sandbox, failure->problem.data);
    if (!failure->terms.fails_for_all)
        back_off(&supply->backoff, failure);
    if (failure->terms.waits_for_next)
        supply->backoff.until = now() + failure->terms.renew_after;
    wake_at(supply, MAX(supply->backoff.until, supply->source->backoff.until));
    release_waiters(supply, failure->problem.data);
}

/* Questions that were in flight together count as one failure. */
static void note_outcome(struct supplier *supplier, struct source_state *source,
                         const struct source_value *value)
{
    bool has_failed = value->problem.len;
    supplier->failures += has_failed;
    supplier->renewals += !has_failed;
    if (!has_failed && source->backoff.failures) {
        broker_link_log(supplier->analyser, LOG_LEVEL_NOTE, "the source of $%s works again",
                        source->variable);
        backoff_clear(&source->backoff);
    }
    if (!has_failed || !value->terms.fails_for_all || source->backoff.until > now())
        return;
    if (!text_equal(source->backoff.problem, value->problem.data))
        broker_link_log(supplier->analyser, LOG_LEVEL_WARNING, "the source of $%s failed: %s",
                        source->variable, value->problem.data);
    back_off(&source->backoff, value);
}

static void conclude(struct supplier *supplier, uint64_t number, struct source_value *value)
{
    _cleanup_free_ struct supply_ticket *ticket = table_take(supplier->tickets, KEY(number));
    if (!ticket)
        return;
    ticket->source->in_flight--;
    if (!value->problem.len && now() >= later(ticket->asked, value->terms.use_until))
        source_value_fail(value, "It took longer than the credential lasts.");
    note_outcome(supplier, ticket->source, value);
    if (ticket->supply) {
        ticket->supply->ticket = NULL;
        if (value->problem.len)
            take_failure(ticket->supply, value);
        else
            take_value(ticket->supply, value, ticket->asked);
    }
    serve_queue(ticket->source);
}

static void on_fetched(struct slice record, void *supplier)
{
    _cleanup_(source_value_free) struct source_value value = {0};
    uint64_t number;
    if (source_value_parse(record, &number, &value))
        conclude(supplier, number, &value);
}

struct supplier *supplier_new(struct event_base *events, struct broker_link *sources,
                              struct broker_link *analyser)
{
    struct supplier *supplier = xalloc(sizeof(*supplier));
    /* The rules bound the sources, and IN_FLIGHT_MAX the tickets of each. */
    *supplier = (struct supplier){events, sources, analyser, table_new(SIZE_MAX, NULL),
                                  .tickets = table_new(SIZE_MAX, free)};
    broker_link_handle(sources, RECORD_FETCH, on_fetched, supplier);
    return supplier;
}

#define ALONE "The process that gets credentials has ended."

void supplier_give_up(struct supplier *supplier)
{
    if (supplier->is_alone)
        return;
    supplier->is_alone = true;
    broker_link_log(supplier->analyser, LOG_LEVEL_WARNING,
                    SOURCE_NAME " has ended, so no credential is renewed from here on");
    while (table_count(supplier->tickets)) {
        _cleanup_(source_value_free) struct source_value value = {.terms.fails_for_all = true};
        uint64_t number;
        memcpy(&number, table_key(table_first(supplier->tickets)), sizeof(number));
        source_value_fail(&value, ALONE);
        conclude(supplier, number, &value);
    }
}

void supplier_count(const struct supplier *supplier, uint64_t *renewals, uint64_t *failures)
{
    *renewals = supplier->renewals;
    *failures = supplier->failures;
}

static struct source_state *source_named(struct supplier *supplier, const char *variable)
{
    struct source_state *source = table_peek(supplier->sources, TEXT_KEY(variable));
    if (source)
        return source;
    source = table_put(supplier->sources, TEXT_KEY(variable), xalloc(sizeof(*source)));
    source->variable = xstrdup(variable);
    return source;
}

struct supply *supply_new(struct supplier *supplier, const char *source, const char *sandbox,
                          const struct strings *grant_names)
{
    struct supply *supply = xalloc(sizeof(*supply));
    *supply =
        (struct supply){supplier, source_named(supplier, source), sandbox, grant_names,
                        .timer = require_memory(evtimer_new(supplier->events, on_timer, supply))};
    return supply;
}

static void stop_asking(struct supply *supply)
{
    leave_queue(supply);
    if (supply->ticket)
        take_ptr(supply->ticket)->supply = NULL;
}

void supply_free(struct supply **supply)
{
    struct supply *taken = take_ptr(*supply);
    if (!taken)
        return;
    stop_asking(taken);
    event_free(taken->timer);
    source_value_free(&taken->value);
    backoff_clear(&taken->backoff);
    free(taken->kind);
    free(taken->definition);
    free(taken);
}

struct supply *supplier_shared(struct supplier *supplier, const char *source)
{
    struct source_state *state = source_named(supplier, source);
    return state->shared = state->shared ?: supply_new(supplier, source, "", NULL);
}

void supply_report_as(struct supply *supply, const char *kind, uint64_t lease)
{
    free(supply->kind);
    supply->kind = xstrdup(kind);
    supply->lease = lease;
}

void supply_define(struct supply *supply, const char *definition)
{
    if (text_equal(supply->definition, definition))
        return;
    if (supply->definition)
        backoff_clear(&supply->source->backoff);
    free(supply->definition);
    supply->definition = xstrdup(definition);
    supply->renew_at = supply->use_until = 0;
    backoff_clear(&supply->backoff);
    stop_asking(supply);
    if (supply->waiters)
        supply_prepare(supply);
}

const struct source_value *supply_value(const struct supply *supply, uint64_t *version)
{
    *version = supply->version;
    return &supply->value;
}

bool supply_await(struct supply *supply, struct supply_waiter *waiter)
{
    supply->was_used = true;
    supply_prepare(supply);
    if (is_usable(supply) && !(is_asking(supply) && supply->value.terms.waits_for_next))
        return true;
    if (is_asking(supply)) {
        waiter->supply = supply;
        DL_APPEND(supply->waiters, waiter);
    } else {
        tell(supply, waiter, supply->backoff.problem ?: supply->source->backoff.problem ?: ALONE);
    }
    return false;
}

void supply_cancel(struct supply_waiter *waiter)
{
    struct supply *supply = take_ptr(waiter->supply);
    if (supply)
        DL_DELETE(supply->waiters, waiter);
}
