#include "pipeline/common/ruleset.h"

#include "base/json.h"
#include "base/text.h"

static cJSON *kind_of_variable(const char *variable)
{
    _cleanup_free_ char *name = variable_kind_name(variable);
    _cleanup_free_ char *title = xformat("the secret named %s", variable);

    cJSON *kind = cJSON_CreateObject();
    cJSON_AddStringToObject(kind, "kind", name);
    cJSON_AddStringToObject(kind, "title", title);
    cJSON_AddStringToObject(kind, "env", variable);
    cJSON_AddTrueToObject(kind, "any_shape");
    return kind;
}

static cJSON *kind_of_secret_env(const char *flag)
{
    _cleanup_free_ char *name = xstrdup(flag);
    char *home = name;
    strsep(&home, "=");

    cJSON *kind = kind_of_variable(name);
    if (home)
        cJSON_AddStringToObject(kind, "homes", home);
    return kind;
}

/* Its lists are copied, so that a trace replays as it ran even if the profile changes later. */
static void add_profile(cJSON *file, const char *name)
{
    _cleanup_(json_free) cJSON *profile = cJSON_Parse(rules_profile(name));
    for (cJSON *list = profile->child; list; list = list->next) {
        if (!cJSON_IsArray(list))
            continue;
        cJSON *merged = json_get(file, list->string) ?: cJSON_AddArrayToObject(file, list->string);
        while (list->child)
            cJSON_AddItemToArray(merged, cJSON_DetachItemFromArray(list, 0));
    }
}

static char *flags_as_rule_file(const struct rule_sources *sources)
{
    if (!sources->allow.count && !sources->secret_env.count && !sources->profiles.count)
        return NULL;
    _cleanup_(json_free) cJSON *file = cJSON_CreateObject();
    cJSON_AddNumberToObject(file, "version", 1);
    cJSON *allow = cJSON_AddArrayToObject(file, "allow");
    array_each(host, &sources->allow)
        cJSON_AddItemToArray(allow, cJSON_CreateString(*host));
    cJSON *credentials = cJSON_AddArrayToObject(file, "credentials");
    array_each(flag, &sources->secret_env)
        cJSON_AddItemToArray(credentials, kind_of_secret_env(*flag));
    array_each(name, &sources->profiles)
        add_profile(file, *name);
    return cJSON_PrintUnformatted(file);
}

static cJSON *file_of_source(const struct credential_source *source)
{
    const char *path = source->secret.file;
    cJSON *file = cJSON_CreateObject();
    cJSON_AddStringToObject(file, "path", text_starts_with(path, "~/") ? path + 2 : path);
    cJSON_AddStringToObject(file, "format", source->method == METHOD_GITHUB_APP ? "key" : "token");
    return file;
}

/* What a source reads is a credential too. So a watch knows it, and a sandbox gets a decoy of it.
 */
static char *sources_as_rule_file(const struct rules *rules)
{
    _cleanup_(json_free) cJSON *file = cJSON_CreateObject();
    cJSON_AddNumberToObject(file, "version", 1);
    cJSON *kind = cJSON_AddObjectToObject(file, "credentials");
    cJSON_AddStringToObject(kind, "kind", SOURCE_SECRET_KIND);
    cJSON_AddStringToObject(kind, "title", "a secret of one of the broker's sources");
    cJSON_AddTrueToObject(kind, "any_shape");
    cJSON *variables = cJSON_AddArrayToObject(kind, "env");
    cJSON *files = cJSON_AddArrayToObject(kind, "files");
    array_each(source, &rules->sources) {
        if (source->secret.env)
            cJSON_AddItemToArray(variables, cJSON_CreateString(source->secret.env));
        if (source->secret.file)
            cJSON_AddItemToArray(files, file_of_source(source));
    }
    return variables->child || files->child ? cJSON_PrintUnformatted(file) : NULL;
}

static int add_text(struct rules *rules, const char *name, const char *json)
{
    return json && *json ? rules_add_text(rules, name, json, strlen(json)) : 0;
}

static int add_files(struct rules *rules, const struct rule_sources *sources,
                     const struct rules_fact *recorded)
{
    int err = 0;
    for (size_t i = 0; !err && i < sources->paths.count; i++)
        err = rules_add_path(rules, sources->paths.items[i]);
    for (size_t i = 0; !err && !sources->paths.count && i < recorded->files.count; i++)
        err = add_text(rules, "a rule file in the trace", recorded->files.items[i]);
    return err;
}

int ruleset_new(struct ruleset **out, const struct rule_sources *sources,
                const struct rules_fact *recorded)
{
    return ruleset_new_with(out, sources, recorded, NULL);
}

int ruleset_new_with(struct ruleset **out, const struct rule_sources *sources,
                     const struct rules_fact *recorded, const char *trial)
{
    recorded = recorded ?: &(const struct rules_fact){0};
    _cleanup_(ruleset_free) struct ruleset *set = xalloc(sizeof(*set));
    int err = rules_new(&set->rules) ?: add_files(set->rules, sources, recorded);
    if (err)
        return err;

    set->files = set->rules->documents.count;
    set->flags = flags_as_rule_file(sources);
    err = add_text(set->rules, "the flags in the trace", recorded->flags);
    err = err ?: add_text(set->rules, "--allow and --secret-env", set->flags);
    err = err ?: add_text(set->rules, "the rule file on trial", trial);
    _cleanup_free_ char *of_sources = sources_as_rule_file(set->rules);
    err = err ?: add_text(set->rules, "the secrets of \"sources\"", of_sources);
    err = err ?: rules_finish(set->rules);
    if (!err)
        *out = take_ptr(set);
    return err;
}

void ruleset_free(struct ruleset **ruleset)
{
    struct ruleset *set = take_ptr(*ruleset);
    if (!set)
        return;
    rules_free(&set->rules);
    free(set->flags);
    free(set);
}

struct rules_fact ruleset_fact(const struct ruleset *ruleset)
{
    return (struct rules_fact){
        .files = {(const char *const *)ruleset->rules->documents.items, ruleset->files},
        .flags = ruleset->flags,
    };
}
