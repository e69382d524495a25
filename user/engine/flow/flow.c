#include "engine/flow/flow.h"

#include "base/glob.h"

void flow_add_entry(const struct fact_context *context, struct mark *mark,
                    const struct mark_entry *entry)
{
    if (!mark_add(mark, entry))
        totals_add_loss(&context->sandbox->totals, "marks_evicted", 1);
}

static void mark_process(const struct fact_context *context, struct source *source,
                         enum mark_strength strength)
{
    _cleanup_(hop_chain_unref) struct hop_chain *chain =
        lineage_add_hop(NULL, context->process->lineage);
    struct mark_entry entry = {source, chain, context->now + MARK_LIFETIME, .strength = strength};
    if (source->credentials.count)
        flow_add_entry(context, &context->process->mark, &entry);
}

bool flow_read_is_expected(const struct fact_context *context, const struct read_fact *read)
{
    const struct rules *rules = context->rules;
    bool is_expected = process_is_reader(context->process, kind_named(rules, read->kind));
    /* One metadata service gives out credentials of several kinds, each with its own readers. */
    for (size_t i = 0; read->source == FROM_METADATA && i < read->credentials.count; i++) {
        _cleanup_(credential_unref) struct credential *credential =
            context_credential(context, read->credentials.items[i]);
        is_expected |= process_is_reader(context->process, kind_named(rules, credential->kind));
    }
    return is_expected;
}

/*
 * A tool that rewrites its own credential file leaves a mark on the file. Reading the file back
 * must not mark the tool.
 */
static void trust_channel(struct process *process, uint64_t channel)
{
    process->trusted_channel = channel;
    for (size_t i = process->mark.count; channel && i-- > 0;) {
        if (process->mark.items[i].channel == channel)
            mark_remove(&process->mark, &process->mark.items[i]);
    }
}

/*
 * Whether an entry says only that the ambient file was written from the same secrets, taken from
 * variables or from another ambient file.
 */
static bool only_made(const struct mark_entry *entry, const struct source *file)
{
    array_each(credential, &entry->source->credentials) {
        if (!source_holds(file, (*credential)->fingerprint))
            return false;
    }
    return entry->source->ambient || !entry->source->origin;
}

/*
 * A .env that a job wrote or copied is as ordinary as one that was there before. So the marks from
 * writing it are replaced by the weak mark of an ambient file.
 */
static void mark_by_ambient_file(const struct fact_context *context, struct source *source,
                                 struct marked_channel *channel)
{
    for (size_t i = channel ? channel->mark.count : 0; i-- > 0;) {
        if (only_made(&channel->mark.items[i], source))
            mark_remove(&channel->mark, &channel->mark.items[i]);
    }
    struct mark *mark = &context->process->mark;
    for (size_t i = channel ? mark->count : 0; i-- > 0;) {
        if (mark->items[i].channel == channel->id && only_made(&mark->items[i], source))
            mark_remove(mark, &mark->items[i]);
    }
    mark_process(context, source,
                 process_is_shell(context->process, context->rules) ? MARK_AMBIENT
                                                                    : MARK_AMBIENT_UNTIL_PASSED);
}

/*
 * An agent first uses the token that its login returned, and then stores it in its credential file.
 * Once it is read from there, the token counts as the user's.
 */
static void note_stored(const struct fact_context *context, const struct read_fact *read)
{
    for (size_t i = 0; read->source == FROM_FILE && i < read->credentials.count; i++) {
        _cleanup_(credential_unref) struct credential *credential =
            context_credential(context, read->credentials.items[i]);
        credential->is_users |= credential->seen_leaving;
        credential->seen_leaving = false;
    }
}

void flow_read(const struct channel_index *channels, const struct fact_context *context,
               const struct read_fact *read)
{
    note_stored(context, read);
    if (flow_read_is_expected(context, read)) {
        trust_channel(context->process, read->channel);
        array_each(fingerprint, &read->credentials)
            process_hold(context->process, *fingerprint, false);
        return;
    }

    bool of_process = read->source == FROM_ENVIRON || read->source == FROM_MEMORY;
    _cleanup_(source_unref) struct source *source =
        source_new(of_process ? BY_PROCESS : BY_FILE, read->origin, NULL);
    for (size_t i = 0; i < MIN(read->credentials.count, MAX_NAMED); i++) {
        _cleanup_(credential_unref) struct credential *credential =
            context_credential(context, read->credentials.items[i]);
        source_add(source, credential);
    }
    if (read->credentials.count > MAX_NAMED)
        totals_add_loss(&context->sandbox->totals, "marks_evicted", 1);

    source->ambient = kind_named(context->rules, read->kind)->ambient;
    if (source->ambient)
        mark_by_ambient_file(context, source, channel_find(channels, read->channel));
    else
        mark_process(context, source, MARK_STRONG);
}

void flow_getenv(const struct fact_context *context, const struct getenv_fact *getenv)
{
    struct process *process = context->process;
    _cleanup_(source_unref) struct source *previous = take_ptr(process->last_getenv);
    if (getenv->listing && previous)
        source_spend_all(previous);
    if (getenv->listing || list_matches(context->rules, LIST_ROUTINE_VARIABLES, getenv->name))
        return;

    _cleanup_free_ char *origin = xformat("env:%s", getenv->name ?: "");
    process->last_getenv = source_new(BY_GETENV, origin, NULL);
    array_each(fingerprint, &getenv->credentials) {
        _cleanup_(credential_unref) struct credential *credential =
            context_credential(context, *fingerprint);
        /*
         * A secret that already marks the process strongly is left out. Otherwise a later listing,
         * which undoes this getenv(), would remove that mark too.
         */
        const struct mark_entry *entry = mark_find(&process->mark, *fingerprint);
        bool has_it = entry && entry->strength == MARK_STRONG;
        if (!has_it && !process_has_used(process, *fingerprint) &&
            !process_is_reader(process, kind_named(context->rules, credential->kind)))
            source_add(process->last_getenv, credential);
    }
    if (getenv->credentials.count > MAX_NAMED)
        totals_add_loss(&context->sandbox->totals, "marks_evicted", 1);
    mark_process(context, process->last_getenv, MARK_STRONG);
}

static bool is_known_program(const struct fact_context *context)
{
    array_each(kind, &context->rules->credentials) {
        if (process_is_reader(context->process, kind))
            return true;
    }
    return process_is_shell(context->process, context->rules);
}

/*
 * A secret that came through a pipe or file is spent only by a known program. Other code may be
 * trying the secret out at its home before it sends it elsewhere.
 */
bool flow_can_spend(const struct fact_context *context, const struct mark_entry *entry)
{
    const struct source *source = entry->source;
    if (!source_is_spendable(source) || source_is_tentative(source))
        return source_is_spendable(source);
    return entry->plain && (source->kind != BY_VALUE || is_known_program(context));
}

void flow_use(const struct fact_context *context, fingerprint_t fingerprint)
{
    process_hold(context->process, fingerprint, true);
    array_each(entry, &context->process->mark) {
        if (source_holds(entry->source, fingerprint) && flow_can_spend(context, entry))
            source_spend(entry->source, fingerprint);
    }
}

void flow_leak(const struct fact_context *context, fingerprint_t fingerprint)
{
    array_each(entry, &context->process->mark) {
        if (entry->source->kind == BY_GETENV)
            source_spend(entry->source, fingerprint);
    }
}

bool flow_is_carrier(const struct fact_context *context)
{
    return mark_is_live(&context->process->mark, context->now) &&
           !process_runs(context->process, &context->rules->shared_services) &&
           !process_is_container_runtime(context->process, context->rules);
}

bool flow_is_shared_socket(const struct rules *rules, const char *path)
{
    array_each(pattern, &rules->shared_sockets) {
        if (path && glob_path(*pattern, path))
            return true;
    }
    return false;
}
