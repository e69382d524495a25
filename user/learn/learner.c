#include "learn/learner.h"

#include "base/json_writer.h"
#include "base/log.h"
#include "learn/proposals.h"
#include "privsep/service.h"
#include "system/outfile.h"

#define MAX_GAPS 16
#define NOTES_LOGGED 40

struct learner {
    char *path;
    struct outfile *file;
    struct needs needs;
    struct proposals *proposals;
    struct grant_proposals *grants;
    struct folders folders;
    struct strings gaps; /* their causes */
};

static int serve_replace(const struct ipc_message *request, _unused_ struct ipc_message *reply,
                         void *file)
{
    return outfile_replace(file, request->data.data, request->data.len);
}

void learner_offer_service(struct learner *learner)
{
    if (learner)
        service_offer(serve_replace, learner->file);
}

int learner_new(struct learner **out, const char *path)
{
    *out = NULL;
    if (!path)
        return 0;
    struct outfile *file;
    int err = outfile_prepare(&file, path, 0644);
    if (err)
        return log_errno(err, "cannot create %s", path);
    *out = xalloc(sizeof(**out));
    **out = (struct learner){.path = xstrdup(path), .file = file, .proposals = proposals_new()};
    (*out)->grants = grant_proposals_new();
    needs_init(&(*out)->needs);
    return 0;
}

void learner_free(struct learner **learner)
{
    struct learner *taken = take_ptr(*learner);
    if (!taken)
        return;
    outfile_free(&taken->file);
    needs_free(&taken->needs);
    proposals_free(&taken->proposals);
    grant_proposals_free(&taken->grants);
    strings_free(&taken->gaps);
    free(taken->folders.home);
    free(taken->folders.start);
    free(taken->path);
    free(taken);
}

static void on_value(const struct sent_value *value, void *proposals)
{
    proposals_add_value(proposals, value);
}

void learner_add_fact(struct learner *learner, const struct engine *engine, const struct fact *fact)
{
    if (!learner)
        return;
    if (fact->type == FACT_GAP && learner->gaps.count < MAX_GAPS)
        strings_add_once(&learner->gaps, fact->gap.cause ?: "unknown");
    if (fact->type == FACT_SEND)
        engine_list_values(engine, fact, on_value, learner->proposals);
    if ((fact->type == FACT_CONNECT || fact->type == FACT_SEND) && !fact->send.blocked)
        needs_add_fact(&learner->needs, engine, fact);
}

static void note_alert_on_host(struct learner *learner, const struct alert *alert, const char *host,
                               const char *summary)
{
    struct needed *needed = needs_entry(&learner->needs, host);
    if (needed && !needed->alert)
        needed->alert = xstrdup(summary);
    proposals_add_alert(learner->proposals, alert, needed ? host : NULL);
}

void learner_add_alert(struct learner *learner, const struct alert *alert)
{
    const struct alert_destination *to = &alert->destination;
    if (!learner || !alert->has_exit || alert->exit == EXIT_STDOUT ||
        alert->severity < SEVERITY_MEDIUM)
        return;
    char address[ADDRESS_TEXT_MAX];
    _cleanup_free_ char *summary = xformat("%s (%s)", alert->message, alert->rule->id);
    const char *host = NULL;
    if (alert->exit == EXIT_NETWORK)
        host = listed_host(to->domain, &to->address, address);
    else if (alert->exit == EXIT_DNS && alert->rule->form == RULE_MATCH &&
             !alert->credentials.count)
        host = to->domain;
    else if (alert->exit == EXIT_DNS && to->domain)
        needs_add_tunnel(&learner->needs, to->domain, summary);
    note_alert_on_host(learner, alert, host, summary);
    if (to->claimed)
        note_alert_on_host(learner, alert, to->claimed, summary);
}

void learner_set_folders(struct learner *learner, const char *home, const char *start)
{
    if (learner)
        learner->folders = (struct folders){xstrdup(home), xstrdup(start)};
}

void learner_add_use(struct learner *learner, const struct request_use *use)
{
    if (!learner)
        return;
    _cleanup_free_ char *origin = portable_origin(use->origin, &learner->folders);
    struct request_use portable = *use;
    portable.origin = origin;
    grant_proposals_add(learner->grants, &portable);
}

static void add_texts(struct buffer *out, const char *key, const struct strings *texts)
{
    buffer_format(out, ",\n  \"%s\": [", key);
    array_each(text, texts) {
        buffer_add_text(out, text == texts->items ? "\n    " : ",\n    ");
        json_text(&(struct json_writer){.out = out}, NULL, *text);
    }
    buffer_add_text(out, "\n  ]");
}

static void add_objects(struct buffer *out, const char *key, const cJSON *list)
{
    if (!list->child)
        return;
    buffer_format(out, ",\n  \"%s\": [", key);
    for (const cJSON *item = list->child; item; item = item->next) {
        buffer_add_text(out, item == list->child ? "\n    {" : ",\n    {");
        for (const cJSON *member = item->child; member; member = member->next) {
            _cleanup_free_ char *value = cJSON_PrintUnformatted(member);
            buffer_format(out, "\n      \"%s\": %s%s", member->string, value,
                          member->next ? "," : "");
        }
        buffer_add_text(out, "\n    }");
    }
    buffer_add_text(out, "\n  ]");
}

/* Writes one item a line, for review. The homes come first, since they need review the most. */
static int write_file(const struct learner *learner, const cJSON *homes, const cJSON *grants,
                      const struct strings *notes, const struct strings *allow)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, "{\n  \"version\": 1,\n"
                           "  \"description\": \"What one run needed. Review it before use.\"");
    add_objects(&text, "homes", homes);
    add_objects(&text, "grants", grants);
    if (notes->count)
        add_texts(&text, "notes", notes);
    add_texts(&text, "allow", allow);
    buffer_add_text(&text, "\n}\n");
    int err = service_call(serve_replace, learner->file, &(struct ipc_message){.data = text}, NULL);
    return err ? log_errno(err, "cannot write %s", learner->path) : 0;
}

/* Warnings are logged last, so that they stay on the screen. */
static void log_outcome(const char *path, const cJSON *homes, const struct strings *notes)
{
    const cJSON *home;
    cJSON_ArrayForEach(home, homes) {
        if (json_get_text(home, "review"))
            log_note("%s proposes a home, for review: %s", path, json_get_text(home, "review"));
    }
    for (size_t i = 0; i < MIN(notes->count, NOTES_LOGGED); i++)
        log_warning("%s %s", path, notes->items[i]);
    if (notes->count > NOTES_LOGGED)
        log_warning("%s has %zu more such notes", path, notes->count - NOTES_LOGGED);
    cJSON_ArrayForEach(home, homes) {
        if (json_get_text(home, "warning"))
            log_warning("%s proposes a home: %s", path, json_get_text(home, "warning"));
    }
}

int learner_write(struct learner *learner, const struct observer *observer)
{
    if (!learner)
        return 0;
    _cleanup_(json_free) cJSON *homes = cJSON_CreateArray(), *grants = cJSON_CreateArray();
    _cleanup_(strings_free) struct strings allow = {0}, notes = {0}, refusals = {0};
    needs_add_searched_names(&learner->needs);
    needs_spell_hosts(&learner->needs, observer);
    proposals_decide(learner->proposals, &learner->needs, homes, &refusals);
    grant_proposals_decide(learner->grants, &learner->needs, observer, grants, &refusals);
    needs_list(&learner->needs, &allow, &notes);
    array_each(refusal, &refusals)
        strings_add(&notes, *refusal);
    array_each(cause, &learner->gaps)
        *array_push(&notes) = xformat("may lack hosts and homes: not all was seen (%s)", *cause);

    int err = write_file(learner, homes, grants, &notes, &allow);
    if (!err)
        log_outcome(learner->path, homes, &notes);
    return err;
}
