#include "engine/flow/flow.h"

#include "base/glob.h"
#include "engine/flow/channel.h"

void flow_add_strand(const struct scene *scene, struct mark *mark, const struct strand *strand)
{
    if (!mark_add(mark, strand))
        ledger_add_loss(&scene->sandbox->ledger, "marks_evicted", 1);
}

static void mark_process(const struct scene *scene, struct source *source, enum ambience ambience)
{
    _cleanup_(trail_unref) struct trail *trail = trail_through(NULL, scene->process->lineage);
    struct strand strand = {source, trail, scene->engine->now + MARK_LIFETIME,
                            .ambience = ambience};
    if (source->credentials.count)
        flow_add_strand(scene, &scene->process->mark, &strand);
}

bool flow_read_is_expected(const struct scene *scene, const struct read_fact *read)
{
    const struct rules *rules = scene->engine->rules;
    bool is_expected = process_is_reader(scene->process, kind_named(rules, read->kind));
    /* One metadata service gives out what several tools are for. */
    for (size_t i = 0; read->source == FROM_METADATA && i < read->credentials.count; i++) {
        _cleanup_(credential_unref) struct credential *credential =
            sandbox_credential(scene->sandbox, read->credentials.items[i]);
        is_expected |= process_is_reader(scene->process, kind_named(rules, credential->kind));
    }
    return is_expected;
}

/* A tool that rewrites its own credential file has marked it, and would mark itself by that. */
static void trust_channel(struct process *process, uint64_t channel)
{
    process->trusted_channel = channel;
    for (size_t i = process->mark.count; channel && i-- > 0;) {
        if (process->mark.items[i].channel == channel)
            mark_remove(&process->mark, &process->mark.items[i]);
    }
}

/* Whether a strand says no more than that the file was made from variables, or from its like. */
static bool only_made(const struct strand *strand, const struct source *file)
{
    array_each(credential, &strand->source->credentials) {
        if (!source_holds(file, (*credential)->fingerprint))
            return false;
    }
    return strand->source->ambient || !strand->source->origin;
}

/* A .env that a job wrote or copied is as ordinary as one that was there before. */
static void mark_by_ambient_file(const struct scene *scene, struct source *source, uint64_t id)
{
    struct marked_channel *channel = table_peek(scene->engine->channels, KEY(id));
    for (size_t i = channel ? channel->mark.count : 0; i-- > 0;) {
        if (only_made(&channel->mark.items[i], source))
            mark_remove(&channel->mark, &channel->mark.items[i]);
    }
    struct mark *mark = &scene->process->mark;
    for (size_t i = channel ? mark->count : 0; i-- > 0;) {
        if (mark->items[i].channel == id && only_made(&mark->items[i], source))
            mark_remove(mark, &mark->items[i]);
    }
    mark_process(scene, source, process_is_shell(scene->process) ? AMBIENT_ALWAYS : AMBIENT_HERE);
}

/* An agent uses the token that its login has yielded, and keeps it in its file for the next run. */
static void note_stored(const struct scene *scene, const struct read_fact *read)
{
    for (size_t i = 0; read->source == FROM_FILE && i < read->credentials.count; i++) {
        _cleanup_(credential_unref) struct credential *credential =
            sandbox_credential(scene->sandbox, read->credentials.items[i]);
        credential->is_users |= credential->seen_leaving;
        credential->seen_leaving = false;
    }
}

void flow_read(const struct scene *scene, const struct read_fact *read)
{
    note_stored(scene, read);
    if (flow_read_is_expected(scene, read)) {
        trust_channel(scene->process, read->channel);
        array_each(fingerprint, &read->credentials)
            process_hold(scene->process, *fingerprint, false);
        return;
    }

    bool of_process = read->source == FROM_ENVIRON || read->source == FROM_MEMORY;
    _cleanup_(source_unref) struct source *source =
        source_new(of_process ? BY_PROCESS : BY_FILE, read->origin, NULL);
    for (size_t i = 0; i < MIN(read->credentials.count, MAX_NAMED); i++) {
        _cleanup_(credential_unref) struct credential *credential =
            sandbox_credential(scene->sandbox, read->credentials.items[i]);
        source_add(source, credential);
    }
    if (read->credentials.count > MAX_NAMED)
        ledger_add_loss(&scene->sandbox->ledger, "marks_evicted", 1);

    source->ambient = kind_named(scene->engine->rules, read->kind)->ambient;
    if (source->ambient)
        mark_by_ambient_file(scene, source, read->channel);
    else
        mark_process(scene, source, AMBIENT_NO);
}

/* Every HTTP client looks at these, whether or not it then needs the proxy. */
static bool is_proxy_setting(const char *name)
{
    return name && (glob_text("http*_proxy", name) || glob_text("all_proxy", name));
}

void flow_getenv(const struct scene *scene, const struct getenv_fact *getenv)
{
    struct process *process = scene->process;
    _cleanup_(source_unref) struct source *previous = take_ptr(process->last_getenv);
    if (getenv->listing && previous)
        source_spend_all(previous);
    if (getenv->listing || is_proxy_setting(getenv->name))
        return;

    _cleanup_free_ char *origin = xformat("env:%s", getenv->name ?: "");
    process->last_getenv = source_new(BY_GETENV, origin, NULL);
    array_each(fingerprint, &getenv->credentials) {
        _cleanup_(credential_unref) struct credential *credential =
            sandbox_credential(scene->sandbox, *fingerprint);
        /* One that it has already is left alone, so that a listing cannot take that back. */
        const struct strand *strand = mark_find(&process->mark, *fingerprint);
        bool has_it = strand && strand->ambience == AMBIENT_NO;
        if (!has_it && !process_has_used(process, *fingerprint) &&
            !process_is_reader(process, kind_named(scene->engine->rules, credential->kind)))
            source_add(process->last_getenv, credential);
    }
    mark_process(scene, process->last_getenv, AMBIENT_NO);
}

static bool is_known_program(const struct scene *scene)
{
    array_each(kind, &scene->engine->rules->credentials) {
        if (process_is_reader(scene->process, kind))
            return true;
    }
    return process_is_shell(scene->process);
}

/* Other code that was piped a secret may be trying it out before it sends it on. */
bool flow_can_spend(const struct scene *scene, const struct strand *strand)
{
    const struct source *source = strand->source;
    if (!source_is_spendable(source) || source_is_tentative(source))
        return source_is_spendable(source);
    return strand->plain && (source->means != BY_VALUE || is_known_program(scene));
}

void flow_use(const struct scene *scene, fingerprint_t fingerprint)
{
    process_hold(scene->process, fingerprint, true);
    array_each(strand, &scene->process->mark) {
        if (source_holds(strand->source, fingerprint) && flow_can_spend(scene, strand))
            source_spend(strand->source, fingerprint);
    }
}

void flow_leak(const struct scene *scene, fingerprint_t fingerprint)
{
    array_each(strand, &scene->process->mark) {
        if (strand->source->means == BY_GETENV)
            source_spend(strand->source, fingerprint);
    }
}

bool flow_is_carrier(const struct engine *engine, const struct process *process)
{
    return mark_is_live(&process->mark, engine->now) &&
           !process_runs(process, &engine->rules->shared_services);
}

bool flow_is_shared_socket(const struct engine *engine, const char *path)
{
    array_each(pattern, &engine->rules->shared_sockets) {
        if (path && glob_path(*pattern, path))
            return true;
    }
    return false;
}
