#include "rules/rules.h"

#include <ctype.h>

#include <dirent.h>
#include <sys/stat.h>

#include "base/glob.h"
#include "base/log.h"
#include "base/text.h"
#include "own_code.h"
#include "rules/builtin.h"
#include "rules/index.h"
#include "rules/keys.h"

static int refuse_size(const char *name)
{
    return log_error(EFBIG, "%s: rule files may hold at most %d MiB in all", name,
                     RULES_MAX_BYTES >> 20);
}

static int add_document(struct rules *rules, const char *name, const char *json, size_t len,
                        bool builtin)
{
    struct parser *parser = xalloc(sizeof(*parser));
    *parser = (struct parser){.rules = rules,
                              .name = xstrdup(name),
                              .text = xmemdup(json, len),
                              .len = len,
                              .builtin = builtin};
    *array_push(&rules->index->parsers) = parser;

    /* json_parse()'s strict checks would slow each start. A test runs them on the built-in files.
     */
    parser->root = builtin ? cJSON_ParseWithLength(json, len) : NULL;
    struct json_error error;
    if (!parser->root && json_parse(&parser->root, json, len, &error))
        return log_error(EINVAL, "%s:%zu:%zu: not valid JSON: %s", name, error.place.line,
                         error.place.column, error.cause);
    return read_document(parser);
}

static void drop_parsers(struct rules_index *index)
{
    array_each(parser, &index->parsers) {
        json_free(&(*parser)->root);
        array_free(&(*parser)->references);
        free((*parser)->text);
        free((*parser)->name);
        free(*parser);
    }
    array_free(&index->parsers);
}

int rules_new(struct rules **out)
{
    _cleanup_(rules_free) struct rules *rules = xalloc(sizeof(*rules));
    rules->index = index_new();
    for (const struct builtin_file *file = builtin_files; file->name; file++) {
        int err = add_document(rules, file->name, file->json, strlen(file->json), true);
        if (err)
            return err;
    }

    int err = rules_finish(rules);
    if (!err)
        *out = take_ptr(rules);
    return err;
}

int rules_add_text(struct rules *rules, const char *name, const char *json, size_t len)
{
    if (len > RULES_MAX_BYTES - rules->index->bytes)
        return refuse_size(name);
    rules->index->bytes += len;

    int err = add_document(rules, name, json, len, false);
    if (!err)
        *array_push(&rules->documents) = xmemdup(json, len);
    return err;
}

static int add_file(struct rules *rules, const char *path)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    int err = buffer_read_file(&text, path, RULES_MAX_BYTES);
    if (err == -EFBIG)
        return refuse_size(path);
    if (err)
        return log_errno(err, "cannot read rule file %s", path);
    return rules_add_text(rules, path, buffer_text(&text), text.len);
}

/* Editors and Kubernetes volumes leave hidden files beside the real ones. */
static int is_rule_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && glob_text("*.json", entry->d_name);
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int add_directory(struct rules *rules, const char *path)
{
    _cleanup_free_ struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_rule_file, by_name), err = 0;
    if (count < 0)
        return log_errno(errno, "cannot list the rule files in %s", path);

    const char *slash = text_ends_with(path, "/") ? "" : "/";
    for (int i = 0; i < count; i++) {
        _cleanup_free_ char *file = xformat("%s%s%s", path, slash, entries[i]->d_name);
        err = err ? err : add_file(rules, file);
        free(entries[i]);
    }
    return err;
}

int rules_add_path(struct rules *rules, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return add_directory(rules, path);
    return add_file(rules, path);
}

int rules_finish(struct rules *rules)
{
    /* Most runs add no file to the built-in ones, whose index is built already. */
    if (!rules->index->parsers.count)
        return 0;

    array_each(parser, &rules->index->parsers) {
        int err = check_references(*parser);
        if (err)
            return err;
    }
    drop_parsers(rules->index);
    index_build(rules);
    hosts_free(&rules->allow_anywhere);
    hosts_add_all(&rules->allow_anywhere, &rules->allow);
    array_each(allowlist, &rules->container_allowlists)
        hosts_add_all(&rules->allow_anywhere, &allowlist->hosts);
    return 0;
}

const char *rules_profile(const char *name)
{
    const struct builtin_file *file = builtin_profiles;
    while (file->name && !text_equal(file->name, name))
        file++;
    return file->json;
}

void rules_list_profiles(struct strings *names)
{
    for (const struct builtin_file *file = builtin_profiles; file->name; file++)
        strings_add(names, file->name);
}

static void kind_free(struct credential_kind *kind)
{
    array_each(shape, &kind->shapes)
        shape_free(shape);
    array_free(&kind->shapes);
    array_each(file, &kind->files) {
        free(file->path);
        free(file->variable);
        strings_free(&file->except);
        strings_free(&file->keys);
    }
    array_free(&kind->files);
    strings_free(&kind->env);
    strings_free(&kind->home_env);
    strings_free(&kind->places);
    strings_free(&kind->id_names);
    strings_free(&kind->broad);
    hosts_free(&kind->homes);
    certainties_free(&kind->certain);
    hosts_free(&kind->tenants);
    programs_free(&kind->readers);
    free(kind->rotate);
    free(kind->title);
    free(kind->kind);
}

static void free_entries(struct rules *rules)
{
    array_each(kind, &rules->credentials)
        kind_free(kind);
    array_each(home, &rules->homes)
        home_rule_free(home);
    array_each(grant, &rules->grants)
        grant_free(grant);
    array_each(source, &rules->sources)
        credential_source_free(source);
    array_each(rule, &rules->rules)
        rule_free(rule);
    array_each(exception, &rules->exceptions)
        exception_free(exception);
    array_each(allowlist, &rules->container_allowlists)
        container_allowlist_free(allowlist);
    array_each(group, &rules->groups) {
        free(group->name);
        hosts_free(&group->hosts);
    }
    array_each(entry, &rules->password_options) {
        strings_free(&entry->programs);
        strings_free(&entry->options);
        strings_free(&entry->input);
    }
    array_each(pattern, &rules->sandboxes) {
        free(pattern->type);
        shape_free(&pattern->cgroup);
    }
    for (enum list_id id = 0; id < LISTS; id++) {
        strings_free(&rules->lists[id].texts);
        array_free(&rules->lists[id].ports);
    }
}

void rules_free(struct rules **rules)
{
    struct rules *old = take_ptr(*rules);
    if (!old)
        return;

    free_entries(old);
    array_free(&old->credentials);
    array_free(&old->homes);
    array_free(&old->grants);
    array_free(&old->sources);
    array_free(&old->rules);
    array_free(&old->exceptions);
    array_free(&old->groups);
    array_free(&old->sandboxes);
    array_free(&old->password_options);
    neighbourhood_free(&old->neighbourhood);
    hosts_free(&old->allow);
    strings_free(&old->allow_text);
    array_free(&old->container_allowlists);
    hosts_free(&old->allow_anywhere);
    programs_free(&old->shared_services);
    strings_free(&old->shared_sockets);
    strings_free(&old->handoff_sockets);
    programs_free(&old->opaque_runtimes);
    strings_free(&old->documents);
    drop_parsers(old->index);
    index_free(&old->index);
    free(old);
}

const struct sandbox_pattern *rules_sandbox(const struct rules *rules, const char *cgroup,
                                            char **id)
{
    array_each(pattern, &rules->sandboxes) {
        struct shape_match match;
        if (shape_search(pattern->cgroup, cgroup, &match)) {
            *id = xmemdup(cgroup + match.group.start, match.group.end - match.group.start);
            return pattern;
        }
    }
    return NULL;
}

bool rules_expect_program(const struct rules *rules, const char *executable, const char *script,
                          enum program_location location)
{
    bool needs_script = is_interpreter(executable);
    array_each(kind, &rules->credentials) {
        if (programs_match_at(&kind->readers, executable, script, location) &&
            !(needs_script && programs_match_at(&kind->readers, executable, NULL, location)))
            return true;
    }
    return false;
}

bool rules_host_is_vendors(const struct rules *rules, const char *name)
{
    array_each(kind, &rules->credentials) {
        struct hosts builtin = {kind->homes.items, kind->builtin_homes, 0};
        if (hosts_match(&builtin, name, NULL, 0) ||
            (kind->builtin && hosts_match(&kind->tenants, name, NULL, 0)))
            return true;
    }
    return false;
}

char *variable_kind_name(const char *variable)
{
    /*
     * The name must not be that of a built-in kind, or --secret-env JWT=HOST would give every JWT a
     * home. No built-in kind has a '_' in its name, so one is added.
     */
    char *name = xformat("%s%s", variable, strchr(variable, '_') ? "" : "_env");
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return name;
}
