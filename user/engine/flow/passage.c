#include "engine/flow/passage.h"

#include "engine/exits/standing.h"
#include "engine/flow/channel.h"
#include "engine/flow/flow.h"

/* A step from a process into a channel, or into the arguments of the next program. */
struct passage {
    const struct scene *scene;
    const char *type;
    const char *name;
    const sighting_list *sightings;
    enum means means;                   /* of the values that pass */
    const struct destination *listener; /* of a loopback socket: it may be a home */
    struct mark mark;                   /* what passes */
};

static void pass(struct passage *passage, struct strand strand)
{
    _cleanup_(trail_unref) struct trail *writer =
        trail_through(strand.trail, passage->scene->process->lineage);
    _cleanup_(trail_unref) struct trail *trail = trail_extend(writer, passage->type, passage->name);
    strand.trail = trail;
    flow_add_strand(passage->scene, &passage->mark, &strand);
}

static bool goes_home(const struct passage *passage, const struct credential *credential)
{
    return passage->listener &&
           is_home_for_flow(passage->scene->engine->rules, credential, passage->listener);
}

static bool source_goes_home(const struct passage *passage, const struct source *source)
{
    for (size_t i = 0; source->means == BY_FILE && i < source->credentials.count; i++) {
        if (goes_home(passage, source->credentials.items[i]))
            return true;
    }
    return false;
}

static bool is_sighted(const struct passage *passage, const struct source *source)
{
    array_each(sighting, passage->sightings) {
        if (source_holds(source, sighting->fingerprint))
            return true;
    }
    return false;
}

/*
 * ambience is what becomes of a strand that was ambient for this process alone. One that has used
 * the network is an application at work, and could as well have sent the data itself.
 */
static void pass_mark(struct passage *passage, enum ambience ambience)
{
    array_each(held, &passage->scene->process->mark) {
        struct strand strand = *held;
        if (strand.ambience == AMBIENT_HERE)
            strand.ambience = strand.judged ? AMBIENT_ALWAYS : ambience;
        strand.plain = is_sighted(passage, strand.source);
        strand.disguised |= !strand.plain;
        if (!source_goes_home(passage, strand.source))
            pass(passage, strand);
    }
}

/* When the next process uses the values, the one that handed them on may be done with them too. */
static struct source *source_via(const struct passage *passage, const struct strand *via)
{
    if (!via)
        return source_new(passage->means, NULL, NULL);
    bool firms_up = passage->means == BY_ARGUMENT && strand_is_firm(via);
    struct source *parent = flow_can_spend(passage->scene, via) ? via->source : NULL;
    struct source *source =
        source_new(firms_up ? BY_REQUEST : passage->means, via->source->origin, parent);
    source->ambient = via->source->ambient;
    return source;
}

/* The source for the sighted values that came by one strand of the process, or by none. */
struct offshoot {
    const struct strand *via;
    struct source *source;
};

typedef ARRAY(struct offshoot) offshoots;

static struct source *offshoot_for(offshoots *made, const struct passage *passage,
                                   fingerprint_t fingerprint)
{
    const struct strand *via = mark_find(&passage->scene->process->mark, fingerprint);
    array_each(offshoot, made) {
        if (offshoot->via == via && offshoot->source->credentials.count < MAX_NAMED)
            return offshoot->source;
    }
    struct offshoot offshoot = {via, source_via(passage, via)};
    *array_push(made) = offshoot;
    return offshoot.source;
}

static void pass_values(struct passage *passage)
{
    const struct scene *scene = passage->scene;
    offshoots made = {0};
    array_each(sighting, passage->sightings) {
        _cleanup_(credential_unref) struct credential *credential =
            sandbox_credential(scene->sandbox, sighting->fingerprint);
        const struct strand *passed = mark_find(&passage->mark, sighting->fingerprint);
        if (goes_home(passage, credential))
            flow_use(scene, sighting->fingerprint);
        else if (!passed || !strand_is_firm(passed))
            source_add(offshoot_for(&made, passage, sighting->fingerprint), credential);
    }
    array_each(offshoot, &made) {
        pass(passage,
             (struct strand){offshoot->source, offshoot->via ? offshoot->via->trail : NULL,
                             .expires = scene->engine->now + MARK_LIFETIME, .plain = true});
        source_unref(&offshoot->source);
    }
    array_free(&made);
}

void passage_exec(const struct scene *scene, const struct exec_fact *exec)
{
    struct passage passage = {
        .scene = scene, .type = "args", .sightings = &exec->sightings, .means = BY_ARGUMENT};
    if ((exec->opaque_args || exec->opaque_env) && flow_is_carrier(scene->engine, scene->process))
        pass_mark(&passage, exec->opaque_args ? AMBIENT_NO : AMBIENT_ALWAYS);
    pass_values(&passage);
    mark_free(&scene->process->mark);
    scene->process->mark = passage.mark;
}

/* A server that has sent a secret to its home is a broker: its answers carry what it fetched. */
static bool is_broker(const struct process *process)
{
    array_each(holding, &process->holdings) {
        if (holding->used)
            return true;
    }
    return false;
}

static bool passes_mark(const struct scene *scene, const struct channel_fact *put, const char *name)
{
    if (put->type == HOP_UNIX && flow_is_shared_socket(scene->engine, name))
        return false;
    return flow_is_carrier(scene->engine, scene->process) &&
           !(put->response && is_broker(scene->process));
}

static bool parse_listener(struct send_fact *send, const char *name)
{
    _cleanup_free_ char *host = name ? host_split(name, &send->port) : NULL;
    return host && address_parse(&send->address, host);
}

static void mark_channel(const struct scene *scene, const struct channel_fact *put,
                         const struct mark *mark)
{
    struct engine *engine = scene->engine;
    struct marked_channel *channel = channel_for_put(scene, put);
    mark_prune(&channel->mark, engine->now);
    array_each(strand, mark) {
        if (put->type == HOP_FILE) {
            strand->expires = NEVER;
            strand->judged = false;
        }
        flow_add_strand(scene, &channel->mark, strand);
    }
}

void passage_put(const struct scene *scene, const struct channel_fact *put)
{
    const struct marked_channel *known = table_peek(scene->engine->channels, KEY(put->channel));
    struct passage passage = {
        .scene = scene,
        .type = hop_type_name(put->type),
        .sightings = &put->sightings,
        .means = put->type == HOP_FILE || put->type == HOP_PIPE ? BY_VALUE : BY_REQUEST,
        .name = put->name || !known ? put->name : known->name,
    };
    struct send_fact send = {.exit = EXIT_NETWORK};
    struct destination listener;
    if (put->type == HOP_LOOPBACK && !put->response && parse_listener(&send, passage.name)) {
        destination_init(&listener, scene->sandbox, &send);
        passage.listener = &listener;
    }

    if (passes_mark(scene, put, passage.name))
        pass_mark(&passage, put->response ? AMBIENT_ALWAYS : AMBIENT_NO);
    pass_values(&passage);
    if (passage.mark.count)
        mark_channel(scene, put, &passage.mark);
    mark_free(&passage.mark);
}

/* Only a file renews a mark, or two processes could keep one alive between them for ever. */
void passage_take(const struct scene *scene, const struct channel_fact *take)
{
    struct engine *engine = scene->engine;
    struct marked_channel *channel = table_peek(engine->channels, KEY(take->channel));
    if (!channel || take->channel == scene->process->trusted_channel)
        return;

    channel->taken = true;
    mark_prune(&channel->mark, engine->now);
    array_each(held, &channel->mark) {
        _cleanup_(trail_unref) struct trail *trail =
            trail_through(held->trail, scene->process->lineage);
        struct strand strand = *held;
        strand.trail = trail;
        strand.expires = MIN(held->expires, engine->now + MARK_LIFETIME);
        strand.channel = take->channel;
        /* As in eval "$(cat .env)". */
        if (strand.plain && strand.source->ambient && process_is_shell(scene->process))
            strand.ambience = AMBIENT_ALWAYS;
        flow_add_strand(scene, &scene->process->mark, &strand);
    }
}
