#include "learn/grant_proposals.h"

#include "base/text.h"
#include "learn/path_patterns.h"
#include "learn/rule_text.h"
#include "secrets/vault.h"

#define TEXTS_MAX ((size_t)16 << 20) /* the bytes of all paths and names together */
#define LIST_MAX 4096
#define HOST_MAX 255
#define METHOD_MAX 32
#define CREDENTIAL_MAX 1000

/* The uses that one grant will cover. */
struct grant_draft {
    enum use_type type;
    char *host;
    uint16_t port;
    char *kind;
    char *origin;
    char *method;
    struct strings paths;
    struct strings names;
    bool any_path;
    bool any_name;
};

struct grant_proposals {
    struct table *drafts;
    size_t bytes;
    bool overflowed;
};

static void free_draft(void *value)
{
    struct grant_draft *draft = value;
    free(draft->host);
    free(draft->kind);
    free(draft->origin);
    free(draft->method);
    array_each(path, &draft->paths)
        explicit_bzero(*path, strlen(*path));
    strings_free(&draft->paths);
    strings_free(&draft->names);
    free(draft);
}

struct grant_proposals *grant_proposals_new(void)
{
    struct grant_proposals *proposals = xalloc(sizeof(*proposals));
    proposals->drafts = table_new(GRANTS_MAX, free_draft);
    return proposals;
}

void grant_proposals_free(struct grant_proposals **proposals)
{
    struct grant_proposals *taken = take_ptr(*proposals);
    if (taken)
        table_free(&taken->drafts);
    free(taken);
}

static struct grant_draft *draft_for(struct grant_proposals *proposals,
                                     const struct request_use *use)
{
    _cleanup_free_ char *key = xformat("%d %u %s %s %s %s", use->type, use->port, use->host,
                                       use->method, use->kind, use->origin);
    struct grant_draft *draft = table_peek(proposals->drafts, TEXT_KEY(key));
    if (draft || table_count(proposals->drafts) == GRANTS_MAX) {
        proposals->overflowed |= !draft;
        return draft;
    }
    draft = table_put(proposals->drafts, TEXT_KEY(key), xalloc(sizeof(*draft)));
    *draft = (struct grant_draft){
        .type = use->type,
        .host = xstrdup(use->host),
        .port = use->port,
        .kind = xstrdup(use->kind),
        .origin = xstrdup(use->origin),
        .method = xstrdup(use->method),
    };
    return draft;
}

/* Returns false if there is no room. */
static bool keep(struct grant_proposals *proposals, struct strings *list, const char *text)
{
    if (!*text || strings_contain(list, text))
        return true;
    if (list->count == LIST_MAX || strlen(text) > TEXTS_MAX - proposals->bytes)
        return false;
    proposals->bytes += strlen(text);
    strings_add(list, text);
    return true;
}

static bool is_well_formed(const struct request_use *use)
{
    bool has_target = use->type == USE_OF_PATH || use->type == USE_OF_MODEL;
    bool has_repository = use->type == USE_OF_FETCH || use->type == USE_OF_PUSH;
    return strlen(use->host) <= HOST_MAX && host_is_literal(use->host) &&
           strlen(use->method) <= METHOD_MAX && slice_has_only(slice_of(use->method), UPPER "-_") &&
           strlen(use->kind) + strlen(use->origin) <= CREDENTIAL_MAX &&
           (has_target ? *use->method && *use->path == '/' : !*use->method && !*use->path) &&
           (!has_repository ||
            (*use->name && slice_has_only(slice_of(use->name), REPOSITORY_CHARS)));
}

void grant_proposals_add(struct grant_proposals *proposals, const struct request_use *use)
{
    struct grant_draft *draft = is_well_formed(use) ? draft_for(proposals, use) : NULL;
    if (!draft)
        return;
    draft->any_path |= !keep(proposals, &draft->paths, use->path);
    draft->any_name |= use->any_model || !keep(proposals, &draft->names, use->name);
}

/* Whether a grant for the wide draft would pass each use of the narrow one that it also lists. */
static bool can_cover(const struct grant_draft *wide, const struct grant_draft *narrow)
{
    bool names_it = !*narrow->kind || (text_equal(wide->kind, narrow->kind) &&
                                       text_equal(wide->origin, narrow->origin));
    bool is_alike = wide->type == narrow->type && text_equal(wide->method, narrow->method);
    return wide != narrow && wide->port == narrow->port && text_equal(wide->host, narrow->host) &&
           names_it &&
           (is_alike || wide->type == USE_OF_HOST ||
            (wide->type == USE_OF_PUSH && narrow->type == USE_OF_FETCH));
}

static void remove_listed(struct strings *list, const struct strings *listed)
{
    for (size_t i = list->count; i--;) {
        if (strings_contain(listed, list->items[i])) {
            free(list->items[i]);
            array_remove(list, i);
        }
    }
}

/* git first tries without its credential, and a push begins with a fetch. Neither needs a grant. */
static bool is_covered(const struct grant_proposals *proposals, struct grant_draft *draft)
{
    struct strings *list = draft->type == USE_OF_PATH ? &draft->paths : &draft->names;
    table_each(entry, proposals->drafts) {
        const struct grant_draft *wide = table_value(entry);
        if (!can_cover(wide, draft))
            continue;
        if (wide->type == USE_OF_HOST)
            return true;
        if (draft->type == USE_OF_MODEL || draft->any_path || draft->any_name)
            continue;
        remove_listed(list, draft->type == USE_OF_PATH ? &wide->paths : &wide->names);
        if (!list->count)
            return true;
    }
    return false;
}

static const struct redactor *redactor_of(const struct observer *observer)
{
    return vault_redactor(observer_vault(observer));
}

/* Returns "host:port", to free, or NULL for a host that the allowlist leaves out. */
static char *endpoint_of(const struct grant_draft *draft, const struct needs *needs,
                         const struct observer *observer)
{
    _cleanup_free_ char *host = redact(redactor_of(observer), TEXT_HOST, TEXT_KEY(draft->host));
    const struct needed *needed = table_peek(needs->hosts, TEXT_KEY(host));
    const char *spelling = needed ? needed->spelling : host;
    if ((needed && needed->left_out) || !text_equal(spelling, draft->host))
        return NULL;
    return endpoint_text(spelling, draft->port);
}

/* An origin is narrower than a kind, if a pattern can name it alone. */
static const char *credential_of(const struct grant_draft *draft, const struct redactor *redactor)
{
    _cleanup_free_ char *shown = redact(redactor, TEXT_NAME, TEXT_KEY(draft->origin));
    bool is_lasting = text_starts_with(shown, "env:") || text_starts_with(shown, "file:");
    bool is_exact = text_equal(shown, draft->origin) && !strpbrk(shown, "*?$=");
    return is_lasting && is_exact ? draft->origin : draft->kind;
}

static void add_names(cJSON *grant, const char *key, const struct grant_draft *draft,
                      const struct redactor *redactor)
{
    _cleanup_(strings_free) struct strings patterns = {0};
    array_each(name, &draft->names) {
        _cleanup_free_ char *pattern = name_pattern(*name, redactor);
        strings_add_once(&patterns, pattern);
    }
    if (!draft->any_name)
        add_array(grant, key, &patterns);
}

static cJSON *grant_for(const struct grant_draft *draft, const char *endpoint,
                        const struct redactor *redactor)
{
    cJSON *grant = cJSON_CreateObject();
    if (*draft->kind)
        cJSON_AddStringToObject(grant, "credential", credential_of(draft, redactor));
    cJSON_AddStringToObject(grant, "host", endpoint);
    if (*draft->method) {
        _cleanup_(strings_free) struct strings patterns = {0};
        path_patterns(&draft->paths, redactor, &patterns);
        cJSON_AddItemToArray(cJSON_AddArrayToObject(grant, "methods"),
                             cJSON_CreateString(draft->method));
        if (!draft->any_path)
            add_array(grant, "paths", &patterns);
    }
    if (draft->type == USE_OF_MODEL)
        add_names(grant, "models", draft, redactor);
    if (draft->type == USE_OF_FETCH || draft->type == USE_OF_PUSH) {
        add_names(grant, "repositories", draft, redactor);
        cJSON_AddBoolToObject(grant, "push", draft->type == USE_OF_PUSH);
    }
    return grant;
}

static const char *why_wide(const struct grant_draft *draft)
{
    if (draft->type == USE_OF_HOST)
        return "anything: the run sent it what is not HTTP, or can be read in two ways";
    if (draft->any_path)
        return "any path: the run used too many";
    if (draft->any_name && draft->type == USE_OF_MODEL)
        return "any model: a prompt did not name its model where the broker can read it";
    return draft->any_name ? "any repository: the run used too many" : NULL;
}

void grant_proposals_decide(struct grant_proposals *proposals, const struct needs *needs,
                            const struct observer *observer, cJSON *grants, struct strings *notes)
{
    table_each(entry, proposals->drafts) {
        struct grant_draft *draft = table_value(entry);
        _cleanup_free_ char *endpoint = endpoint_of(draft, needs, observer);
        if (!endpoint || is_covered(proposals, draft))
            continue;
        cJSON_AddItemToArray(grants, grant_for(draft, endpoint, redactor_of(observer)));
        if (why_wide(draft))
            *array_push(notes) =
                xformat("has a grant for %s that allows %s", endpoint, why_wide(draft));
    }
    if (proposals->overflowed)
        *array_push(notes) = xformat("holds only the first %d grants", GRANTS_MAX);
}
