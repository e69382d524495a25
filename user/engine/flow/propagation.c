#include "engine/flow/propagation.h"

#include "engine/flow/flow.h"
#include "engine/standing/standing.h"

/* A step from a process into a channel, or into the arguments of the next program. */
struct propagation {
    const struct fact_context *context;
    const char *type;
    const char *name;
    const sighting_list *sightings;
    enum source_kind value_kind; /* for the sources of the values that are seen to pass */
    /* Of a loopback socket, since that may be a home; or NULL. */
    const struct destination *listener;
    struct mark mark; /* what passes */
};

static void pass(struct propagation *step, struct mark_entry entry)
{
    _cleanup_(hop_chain_unref) struct hop_chain *writer =
        lineage_add_hop(entry.chain, step->context->process->lineage);
    _cleanup_(hop_chain_unref) struct hop_chain *chain =
        hop_chain_extend(writer, step->type, step->name);
    entry.chain = chain;
    flow_add_entry(step->context, &step->mark, &entry);
}

static bool goes_home(const struct propagation *step, const struct credential *credential)
{
    return step->listener && is_home_for_flow(step->context->rules, credential, step->listener);
}

static bool source_goes_home(const struct propagation *step, const struct source *source)
{
    for (size_t i = 0; source->kind == BY_FILE && i < source->credentials.count; i++) {
        if (goes_home(step, source->credentials.items[i]))
            return true;
    }
    return false;
}

static bool is_sighted(const struct propagation *step, const struct source *source)
{
    array_each(sighting, step->sightings) {
        if (source_holds(source, sighting->fingerprint))
            return true;
    }
    return false;
}

/*
 * Passes the process's own mark on. An entry that was ambient only until it is passed gets the
 * given strength. But if the process has used the network, the entry stays ambient: this is an
 * application at work, which could as well have sent the data itself.
 */
static void pass_mark(struct propagation *step, enum mark_strength strength)
{
    array_each(held, &step->context->process->mark) {
        struct mark_entry entry = *held;
        if (entry.strength == MARK_AMBIENT_UNTIL_PASSED)
            entry.strength = entry.judged ? MARK_AMBIENT : strength;
        entry.plain = is_sighted(step, entry.source);
        entry.disguised |= !entry.plain;
        if (!source_goes_home(step, entry.source))
            pass(step, entry);
    }
}

/*
 * Makes a source for values that are passed on. It is linked to the source that they came from, so
 * that when the next process uses them, both are spent.
 */
static struct source *source_via(const struct propagation *step, const struct mark_entry *via)
{
    if (!via)
        return source_new(step->value_kind, NULL, NULL);
    bool firms_up = step->value_kind == BY_ARGUMENT && mark_entry_is_firm(via);
    struct source *parent = flow_can_spend(step->context, via) ? via->source : NULL;
    struct source *source =
        source_new(firms_up ? BY_REQUEST : step->value_kind, via->source->origin, parent);
    source->ambient = via->source->ambient;
    return source;
}

/* The new source for the values that came by one entry of the process's mark, or by none. */
struct derived_source {
    const struct mark_entry *via;
    struct source *source;
};

typedef ARRAY(struct derived_source) derived_sources;

static struct source *derived_source_for(derived_sources *made, const struct propagation *step,
                                         fingerprint_t fingerprint)
{
    const struct mark_entry *via = mark_find(&step->context->process->mark, fingerprint);
    array_each(derived, made) {
        if (derived->via == via && derived->source->credentials.count < MAX_NAMED)
            return derived->source;
    }
    struct derived_source derived = {via, source_via(step, via)};
    *array_push(made) = derived;
    return derived.source;
}

static void pass_values(struct propagation *step)
{
    const struct fact_context *context = step->context;
    derived_sources made = {0};
    array_each(sighting, step->sightings) {
        _cleanup_(credential_unref) struct credential *credential =
            context_credential(context, sighting->fingerprint);
        const struct mark_entry *passed = mark_find(&step->mark, sighting->fingerprint);
        if (goes_home(step, credential))
            flow_use(context, sighting->fingerprint);
        else if (!passed || !mark_entry_is_firm(passed))
            source_add(derived_source_for(&made, step, sighting->fingerprint), credential);
    }
    array_each(derived, &made) {
        pass(step, (struct mark_entry){derived->source, derived->via ? derived->via->chain : NULL,
                                       .expires = context->now + MARK_LIFETIME, .plain = true});
        source_unref(&derived->source);
    }
    array_free(&made);
}

void propagate_exec(const struct fact_context *context, const struct exec_fact *exec)
{
    struct propagation step = {.context = context,
                               .type = "args",
                               .sightings = &exec->sightings,
                               .value_kind = BY_ARGUMENT};
    if ((exec->opaque_args || exec->opaque_env) && flow_is_carrier(context))
        pass_mark(&step, exec->opaque_args ? MARK_STRONG : MARK_AMBIENT);
    pass_values(&step);
    mark_free(&context->process->mark);
    context->process->mark = step.mark;
}

/*
 * A server that has sent a secret to its home acts for its clients. Its responses carry what it
 * fetched, and not the secret.
 */
static bool has_used_secret(const struct process *process)
{
    array_each(holding, &process->holdings) {
        if (holding->used)
            return true;
    }
    return false;
}

static bool passes_mark(const struct fact_context *context, const struct channel_fact *put,
                        const char *name)
{
    if (put->type == HOP_UNIX && flow_is_shared_socket(context->rules, name))
        return false;
    return flow_is_carrier(context) && !(put->response && has_used_secret(context->process));
}

static bool parse_listener(struct send_fact *send, const char *name)
{
    _cleanup_free_ char *host = name ? host_split(name, &send->port) : NULL;
    return host && address_parse(&send->address, host);
}

static void mark_channel(struct sandbox_channels *channels, const struct fact_context *context,
                         const struct channel_fact *put, const struct mark *mark)
{
    struct marked_channel *channel = channel_for_put(channels, context, put);
    mark_prune(&channel->mark, context->now);
    array_each(entry, mark) {
        if (put->type == HOP_FILE) {
            entry->expires = NEVER;
            entry->judged = false;
        }
        flow_add_entry(context, &channel->mark, entry);
    }
}

void propagate_put(struct sandbox_channels *channels, const struct fact_context *context,
                   const struct channel_fact *put)
{
    const struct marked_channel *known = channel_find(channels->index, put->channel);
    struct propagation step = {
        .context = context,
        .type = hop_type_name(put->type),
        .sightings = &put->sightings,
        .value_kind = put->type == HOP_FILE || put->type == HOP_PIPE ? BY_VALUE : BY_REQUEST,
        .name = put->name || !known ? put->name : known->name,
    };
    struct send_fact send = {.exit = EXIT_NETWORK};
    struct destination listener;
    if (put->type == HOP_LOOPBACK && !put->response && parse_listener(&send, step.name)) {
        destination_init(&listener, &context->sandbox->names, &send);
        step.listener = &listener;
    }

    if (passes_mark(context, put, step.name))
        pass_mark(&step, put->response ? MARK_AMBIENT : MARK_STRONG);
    pass_values(&step);
    if (step.mark.count)
        mark_channel(channels, context, put, &step.mark);
    mark_free(&step.mark);
}

/*
 * Reading a channel does not extend a mark's life, unless the channel is a file. Otherwise two
 * processes could keep a mark alive between them for ever.
 */
void propagate_take(const struct channel_index *channels, const struct fact_context *context,
                    const struct channel_fact *take)
{
    struct marked_channel *channel = channel_find(channels, take->channel);
    if (!channel || take->channel == context->process->trusted_channel)
        return;

    channel->taken = true;
    mark_prune(&channel->mark, context->now);
    array_each(held, &channel->mark) {
        _cleanup_(hop_chain_unref) struct hop_chain *chain =
            lineage_add_hop(held->chain, context->process->lineage);
        struct mark_entry entry = *held;
        entry.chain = chain;
        entry.expires = MIN(held->expires, context->now + MARK_LIFETIME);
        entry.channel = take->channel;
        /*
         * A shell that reads an ambient file through a pipe, as in eval "$(cat .env)", has only
         * loaded it.
         */
        if (entry.plain && entry.source->ambient &&
            process_is_shell(context->process, context->rules))
            entry.strength = MARK_AMBIENT;
        flow_add_entry(context, &context->process->mark, &entry);
    }
}
