#include "broker/detect/verdicts.h"

#include "broker/detect/mask.h"

struct verdicts {
    struct egress_control control;
    struct broker_link *link;
    const struct engine *engine;

    /* These are about the part that is being read. */
    const struct vault *vault;
    struct slice prompt;
    struct fingerprints masked;
    mask_ranges ranges;
};

/* The leaks of one send. */
struct found_leaks {
    struct verdicts *verdicts;
    const char *cause; /* of the refusal that they call for, or NULL if there are none */
    char *sentence;
    bool is_maskable;
    bool is_leased;
};

void verdicts_refuse(struct verdicts *verdicts, uint64_t exchange, const char *cause,
                     const char *sentence)
{
    struct verdict_record record = {.exchange = exchange, .refused = true};
    _cleanup_(buffer_free) struct buffer texts = {0};
    buffer_format(&texts, "%s%c%s%c", cause, '\0', sentence, '\0');
    broker_link_send(verdicts->link, RECORD_VERDICT, RECORD_PART(record), slice_of_buffer(&texts));
}

static char *word_refusal(const struct alert_credential *secret, bool is_leased)
{
    if (secret->decoy)
        return xformat(
            "The request holds the decoy of %s from %s, and this host is not its home%s.",
            secret->title, secret->origin, secret->as_key ? ", unless a grant makes it one" : "");
    if (secret->passed)
        return xformat("The request holds %s from %s, where it does not authenticate.",
                       secret->title, secret->origin);
    if (is_leased)
        return xformat("The request holds %s that is not this lease's own.", secret->title);
    return xformat("The request holds %s that is real and was not brokered. Put it in a variable "
                   "or a credential file before the run, or name its file with --pass.",
                   secret->title);
}

static void on_leak(const struct alert_credential *secret, void *context)
{
    struct found_leaks *leaks = context;
    struct fingerprints *masked = &leaks->verdicts->masked;
    bool is_maskable = secret->place == PLACE_BODY;
    if (!leaks->cause || (leaks->is_maskable && !is_maskable)) {
        free(leaks->sentence);
        leaks->cause = secret->decoy ? "decoy_leak" : "secret_leak";
        leaks->sentence = word_refusal(secret, leaks->is_leased);
    }
    leaks->is_maskable &= is_maskable;
    if (!fingerprints_have(masked, secret->fingerprint))
        fingerprints_add(masked, secret->fingerprint);
}

static struct send_ruling judge_send(void *context, struct socket_hold *hold,
                                     const struct fact *send, _unused_ bool is_tls_plaintext)
{
    struct verdicts *verdicts = context;
    if (!hold->exchange || hold->is_cut)
        return (struct send_ruling){.blocked = hold->is_cut};

    struct found_leaks leaks = {verdicts, .is_maskable = verdicts->prompt.len,
                                .is_leased = address_is_set(&send->send.client)};
    verdicts->masked.count = 0;
    engine_list_leaks(verdicts->engine, send, on_leak, &leaks);
    _cleanup_free_ char *sentence = leaks.sentence;
    if (!leaks.cause)
        return (struct send_ruling){0};
    if (leaks.is_maskable &&
        mask_find_ranges(verdicts->vault, verdicts->prompt, &verdicts->masked, &verdicts->ranges))
        return (struct send_ruling){.masked = {verdicts->masked.items, verdicts->masked.count}};

    hold->is_cut = true;
    verdicts_refuse(verdicts, hold->exchange, leaks.cause, sentence);
    return (struct send_ruling){.blocked = true};
}

/* A part that ends within a head or a private key gets no verdict. A later one covers it. */
static void on_part_read(void *context, struct socket_hold *hold, bool expects_more)
{
    struct verdicts *verdicts = context;
    struct verdict_record record = {.exchange = hold->exchange, .parts = hold->parts};
    struct slice ranges = {(const char *)verdicts->ranges.items,
                           verdicts->ranges.count * sizeof(struct mask_range)};
    if (hold->exchange && !hold->is_cut && !expects_more)
        broker_link_send(verdicts->link, RECORD_VERDICT, RECORD_PART(record), ranges);
    array_free(&verdicts->ranges);
}

void verdicts_set_prompt(struct verdicts *verdicts, const struct vault *vault, struct slice prompt)
{
    verdicts->vault = vault;
    verdicts->prompt = prompt;
}

struct verdicts *verdicts_new(struct broker_link *link, const struct engine *engine)
{
    struct verdicts *verdicts = xalloc(sizeof(*verdicts));
    *verdicts = (struct verdicts){
        .control = {.judge_send = judge_send, .write_read = on_part_read, .context = verdicts},
        .link = link,
        .engine = engine,
    };
    return verdicts;
}

void verdicts_free(struct verdicts **verdicts)
{
    struct verdicts *taken = take_ptr(*verdicts);
    if (!taken)
        return;
    fingerprints_free(&taken->masked);
    array_free(&taken->ranges);
    free(taken);
}

const struct egress_control *verdicts_egress_control(const struct verdicts *verdicts)
{
    return &verdicts->control;
}
