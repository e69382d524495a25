#include "pipeline/analyser/live_sandboxes.h"

#include <inttypes.h>

#include "base/table.h"
#include "system/cgroup.h"

#define SANDBOXES_MAX 4096
/*
 * The most credentials that are listed for a sandbox. The earliest are kept, since those that were
 * there before the watch matter most.
 */
#define CREDENTIALS_MAX 256

struct entry {
    char *type;
    char *cgroup;
    bool brokered;
};

struct live_sandboxes {
    struct table *sandboxes;
};

static void entry_free(void *value)
{
    struct entry *entry = value;
    free(entry->type);
    free(entry->cgroup);
    free(entry);
}

struct live_sandboxes *live_sandboxes_new(void)
{
    struct live_sandboxes *live = xalloc(sizeof(*live));
    live->sandboxes = table_named("roster", table_new(SANDBOXES_MAX, entry_free));
    return live;
}

void live_sandboxes_free(struct live_sandboxes **live)
{
    if (*live)
        table_free(&(*live)->sandboxes);
    free(take_ptr(*live));
}

static void add_sandbox(struct live_sandboxes *live, const struct fact *fact)
{
    struct entry *entry = xalloc(sizeof(*entry));
    entry->type = xstrdup(fact->new_sandbox.type);
    entry->cgroup = xstrdup(fact->new_sandbox.cgroup);
    entry->brokered = fact->new_sandbox.brokered;
    table_put(live->sandboxes, TEXT_KEY(fact->sandbox), entry);
}

void live_sandboxes_update(struct live_sandboxes *live, const struct fact *fact)
{
    if (!fact->sandbox)
        return;
    if (fact->type == FACT_SANDBOX)
        add_sandbox(live, fact);
    else if (fact->type == FACT_SANDBOX_END)
        table_remove(live->sandboxes, TEXT_KEY(fact->sandbox));
}

static void add_text(cJSON *object, const char *key, const char *text)
{
    if (text && *text)
        cJSON_AddStringToObject(object, key, text);
}

static void add_credential(const struct alert_credential *held, void *list)
{
    _cleanup_free_ char *fingerprint = xformat("%016" PRIx64, held->fingerprint);
    cJSON *credential = cJSON_CreateObject();
    add_text(credential, "kind", held->kind);
    add_text(credential, "title", held->title);
    add_text(credential, "origin", held->origin);
    add_text(credential, "fingerprint", fingerprint);
    add_text(credential, "key_id", held->key_id);
    add_text(credential, "rotate", held->rotate);
    cJSON_AddBoolToObject(credential, "decoy", held->decoy);
    cJSON_AddItemToArray(list, credential);
}

cJSON *live_sandboxes_describe(const struct live_sandboxes *live, const char *id,
                               const char *cgroup, const struct engine *engine)
{
    const struct entry *entry = table_peek(live->sandboxes, TEXT_KEY(id));
    if (!entry)
        return cJSON_CreateNull();
    _cleanup_free_ char *directory = entry->cgroup ? cgroup_directory(entry->cgroup) : NULL;
    cJSON *sandbox = cJSON_CreateObject();
    add_text(sandbox, "id", id);
    add_text(sandbox, "type", entry->type);
    add_text(sandbox, "cgroup", cgroup ?: directory);
    cJSON_AddBoolToObject(sandbox, "brokered", entry->brokered);
    cJSON *credentials = cJSON_AddArrayToObject(sandbox, "credentials");
    size_t unlisted =
        engine_list_credentials(engine, id, CREDENTIALS_MAX, add_credential, credentials);
    cJSON_AddNumberToObject(sandbox, "unlisted", unlisted);
    return sandbox;
}
