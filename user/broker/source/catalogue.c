#include "broker/source/catalogue.h"

#include "base/clock.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "broker/decoy/make.h"
#include "broker/source/command.h"
#include "broker/source/environment.h"

/* A file is read again for a request that comes this long after the last read. */
#define FILE_FRESH (50 * MILLISECOND)
/* While it is being rewritten, or is gone, its last value serves for this long after that read. */
#define FILE_GRACE (10 * SECOND)
/* What a command printed at the start serves the proxy's first question, if that comes in time. */
#define FIRST_VALUE_FRESH SECOND

struct catalogue_entry {
    struct source_catalogue *catalogue;
    const struct credential_source *source;
    char *kind, *sample, *id_sample;
    struct source_value first;
    uint64_t first_until; /* CLOCK_MONOTONIC */
};

struct source_catalogue {
    struct broker_session *session;
    struct rules *rules;
    source_list of_environment;
    ARRAY(struct catalogue_entry) entries;

    /* While it is being built. */
    size_t awaited;
    char *problem;
    catalogue_handler *handler;
    void *context;
};

void source_catalogue_free(struct source_catalogue **catalogue)
{
    struct source_catalogue *taken = take_ptr(*catalogue);
    if (!taken)
        return;
    array_each(entry, &taken->entries) {
        free(entry->kind);
        free(entry->sample);
        free(entry->id_sample);
        source_value_free(&entry->first);
    }
    array_each(source, &taken->of_environment)
        credential_source_free(source);
    array_free(&taken->entries);
    array_free(&taken->of_environment);
    rules_free(&taken->rules);
    free(taken->problem);
    free(taken);
}

static struct catalogue_entry *find_entry(const struct source_catalogue *catalogue,
                                          const char *variable)
{
    array_each(entry, &catalogue->entries) {
        if (text_equal(entry->source->variable, variable))
            return entry;
    }
    return NULL;
}

static void read_place(const struct credential_source *source, source_handler *handler,
                       void *context)
{
    _cleanup_(source_value_free) struct source_value value = {.terms = {NEVER, NEVER}};
    if (source->secret.file)
        value.terms = (struct source_terms){FILE_FRESH, FILE_GRACE, .waits_for_next = true};
    if (text_equal(source->variable, AWS_KEY_VARIABLE))
        buffer_add_text(&value.key_id, getenv(AWS_KEY_ID_VARIABLE) ?: "");
    if (secret_place_read(&source->secret, &value.secret, &value))
        source_value_check(&value, source->secret.file ?: source->secret.env);
    handler(&value, context);
}

static void read_source(const struct catalogue_entry *entry, source_handler *handler, void *context)
{
    if (entry->source->method == METHOD_COMMAND)
        command_fetch(entry->catalogue->session->events, entry->source, handler, context);
    else
        read_place(entry->source, handler, context);
}

void catalogue_fetch(struct source_catalogue *catalogue, const char *variable, const char *sandbox,
                     const struct strings *grant_names, source_handler *handler, void *context)
{
    struct catalogue_entry *entry = find_entry(catalogue, variable);
    _cleanup_(source_value_free) struct source_value none = {0};
    if (!entry) {
        source_value_fail(&none, "The rules no longer have its source.");
        handler(&none, context);
    } else if (source_mints(entry->source)) {
        struct mint_order order = {catalogue->rules, entry->source, sandbox, grant_names};
        issuer_mint(catalogue->session, &order, handler, context);
    } else if (clock_read(CLOCK_MONOTONIC) < entry->first_until) {
        entry->first_until = 0;
        handler(&entry->first, context);
        source_value_free(&entry->first);
    } else {
        read_source(entry, handler, context);
    }
}

static void describe_entry(struct json_writer *json, const struct catalogue_entry *entry)
{
    const char *variable = entry->source->variable;
    json_open(json, NULL);
    json_text(json, "variable", variable);
    json_text(json, "source", variable);
    json_text(json, "kind", entry->kind);
    json_text(json, "sample", entry->sample);
    json_text(json, "id_variable", entry->id_sample ? AWS_KEY_ID_VARIABLE : NULL);
    json_text(json, "id_sample", entry->id_sample);
    json_close(json);
    if (entry->source->method != METHOD_AWS_STS)
        return;
    _cleanup_free_ char *sample = random_token("IQoJb3JpZ2luX2Vj", LETTERS DIGITS, 352);
    json_open(json, NULL);
    json_text(json, "variable", AWS_SESSION_VARIABLE);
    json_text(json, "source", variable);
    json_text(json, "kind", "aws-session");
    json_text(json, "sample", sample);
    json_bool(json, "session", true);
    json_close(json);
}

static void count_down(struct source_catalogue *catalogue)
{
    if (--catalogue->awaited)
        return;
    if (catalogue->problem) {
        catalogue->handler(NULL, catalogue->problem, catalogue->context);
        source_catalogue_free(&catalogue);
        return;
    }
    _cleanup_(buffer_free) struct buffer text = {0};
    struct json_writer json = {.out = &text};
    json_open_list(&json, NULL);
    array_each(entry, &catalogue->entries)
        describe_entry(&json, entry);
    json_close_list(&json);
    catalogue->handler(catalogue, text.data, catalogue->context);
}

static void note_problem(struct catalogue_entry *entry, const struct source_value *value)
{
    if (!entry->catalogue->problem)
        entry->catalogue->problem = xformat("the source of %s does not work: %s",
                                            entry->source->variable, value->problem.data);
}

static void choose_kind(struct catalogue_entry *entry, const char *value)
{
    const struct credential_source *source = entry->source;
    entry->kind =
        xstrdup(source->kind ?: variable_kind(entry->catalogue->rules, source->variable, value));
}

static void on_first_value(const struct source_value *value, void *context)
{
    struct catalogue_entry *entry = context;
    if (value->problem.len) {
        note_problem(entry, value);
    } else {
        choose_kind(entry, value->secret.data);
        entry->sample = decoy_make(entry->catalogue->rules, slice_of_buffer(&value->secret));
        entry->id_sample = xstrdup(value->key_id.len ? value->key_id.data : NULL);
    }
    if (!value->problem.len && entry->source->method == METHOD_COMMAND) {
        buffer_add_text(&entry->first.secret, value->secret.data);
        entry->first.terms = value->terms;
        entry->first_until = clock_deadline(FIRST_VALUE_FRESH);
    }
    count_down(entry->catalogue);
}

/* No token is minted until a sandbox needs one, so these have the shapes that issuers document. */
static void describe_minted(struct catalogue_entry *entry)
{
    const struct credential_source *source = entry->source;
    _cleanup_(source_value_free) struct source_value value = {0};
    if (!issuer_rehearse(&(struct mint_order){entry->catalogue->rules, source, "", NULL}, &value))
        note_problem(entry, &value);
    entry->sample = source->method == METHOD_GITHUB_APP ? random_token("ghs_", LETTERS DIGITS, 36)
                                                        : random_token("", LETTERS DIGITS, 40);
    if (source->method == METHOD_AWS_STS)
        entry->id_sample = random_token("ASIA", UPPER "234567", 16);
    choose_kind(entry, entry->sample);
}

/* A reload must not fail because a secret store is away for the moment. */
static void describe(struct catalogue_entry *entry, const struct source_catalogue *previous)
{
    const struct credential_source *source = entry->source;
    const struct catalogue_entry *old = previous ? find_entry(previous, source->variable) : NULL;
    if (source_mints(source)) {
        describe_minted(entry);
    } else if (old && source->json && text_equal(old->source->json, source->json)) {
        entry->kind = xstrdup(old->kind);
        entry->sample = xstrdup(old->sample);
        entry->id_sample = xstrdup(old->id_sample);
    } else {
        entry->catalogue->awaited++;
        read_source(entry, on_first_value, entry);
    }
}

void catalogue_build(struct broker_session *session, struct rules *rules, bool with_environment,
                     const struct source_catalogue *previous, catalogue_handler *handler,
                     void *context)
{
    struct source_catalogue *catalogue = xalloc(sizeof(*catalogue));
    *catalogue = (struct source_catalogue){session, rules, .awaited = 1, .handler = handler,
                                           .context = context};
    if (with_environment)
        environment_list_sources(rules, &catalogue->of_environment);
    array_each(source, &rules->sources)
        *array_push(&catalogue->entries) = (struct catalogue_entry){catalogue, .source = source};
    array_each(source, &catalogue->of_environment)
        *array_push(&catalogue->entries) = (struct catalogue_entry){catalogue, .source = source};
    array_each(entry, &catalogue->entries)
        describe(entry, previous);
    count_down(catalogue);
}
