#include "observe/files/catalogue.h"

#include <strings.h>

#include "base/text.h"
#include "observe/common/paths.h"

#define POINTED_MAX 1024
#define POINTING_SANDBOXES 64
/* A secret that is mounted anywhere else is read as the rules say for this path. */
#define USUAL_SECRET_MOUNT "/run/secrets/name"

struct catalogue {
    const struct observer_shared *shared;
    struct table *files;   /* of struct pointed_path: the files that variables name */
    struct table *folders; /* the same for the folders that variables move */
};

/* A file or folder that a variable names counts only in the sandboxes where it does. */
struct pointed_path {
    struct strings variables;
    uint64_t sandboxes[POINTING_SANDBOXES]; /* the serials of the latest */
    size_t count;
};

static void free_pointed(void *value)
{
    struct pointed_path *pointed = value;
    strings_free(&pointed->variables);
    free(pointed);
}

struct catalogue *catalogue_new(const struct observer_shared *shared)
{
    struct catalogue *catalogue = xalloc(sizeof(*catalogue));
    catalogue->shared = shared;
    catalogue->files = table_new(POINTED_MAX, free_pointed);
    catalogue->folders = table_new(POINTED_MAX, free_pointed);
    return catalogue;
}

void catalogue_free(struct catalogue **catalogue)
{
    struct catalogue *taken = take_ptr(*catalogue);
    if (!taken)
        return;
    table_free(&taken->files);
    table_free(&taken->folders);
    free(taken);
}

void catalogue_list_pointed(const struct catalogue *catalogue, struct strings *paths)
{
    table_each(entry, catalogue->files)
        strings_add(paths, table_key(entry));
}

void catalogue_watch_paths(const struct catalogue *catalogue)
{
    const struct observer_shared *shared = catalogue->shared;
    array_each(kind, &shared->rules->credentials) {
        array_each(entry, &kind->files) {
            if (entry->path)
                shared->sensor->interest->watch_path(shared->sensor, entry->path);
        }
    }
    /* The kubelet keeps a volume's files in a folder that is named after the time. */
    if (!shared->has_one_sandbox) {
        shared->sensor->interest->watch_path(shared->sensor, "..20*/*");
        shared->sensor->interest->watch_path(shared->sensor, "..20*/*/*");
    }
}

static bool classify_variable(const struct rules *rules, const char *name, struct file_class *class)
{
    array_each(kind, &rules->credentials) {
        array_each(entry, &kind->files) {
            if (entry->variable && !strcasecmp(entry->variable, name)) {
                class->kind = kind;
                class->entry = entry;
                return true;
            }
        }
    }
    return false;
}

static bool points_in(const struct pointed_path *pointed, const struct observed_sandbox *sandbox)
{
    for (size_t i = 0; pointed && i < POINTING_SANDBOXES; i++) {
        if (pointed->sandboxes[i] == sandbox->serial)
            return true;
    }
    return false;
}

/* rest is a path within a moved folder. It is looked up as if it were in the usual place. */
static bool classify_in_folder(const struct rules *rules, const struct pointed_path *pointed,
                               const char *rest, struct file_class *class)
{
    array_each(moved, &rules->neighbourhood.folders) {
        if (!strings_contain(&pointed->variables, moved->variable))
            continue;
        _cleanup_free_ char *usual = xformat("/%s%s", moved->folder, rest);
        class->entry = rules_file(rules, usual, &class->kind);
        if (class->entry)
            return true;
    }
    return false;
}

/* Without a sandbox, any sandbox's variable will do. */
static bool classify_moved(struct catalogue *catalogue, const struct observed_sandbox *sandbox,
                           const char *path, struct file_class *class)
{
    for (const char *end = path;
         table_count(catalogue->folders) && *end && (end = strchr(end + 1, '/'));) {
        const struct pointed_path *pointed = table_get(catalogue->folders, path, end - path);
        if (pointed && (!sandbox || points_in(pointed, sandbox)) &&
            classify_in_folder(catalogue->shared->rules, pointed, end, class))
            return true;
    }
    return false;
}

bool catalogue_is_pointed_at(struct catalogue *catalogue, const char *path)
{
    return table_peek(catalogue->files, TEXT_KEY(path)) || strstr(path, KUBELET_SECRETS) ||
           classify_moved(catalogue, NULL, path, &(struct file_class){0});
}

bool catalogue_classify(struct catalogue *catalogue, const struct observed_sandbox *sandbox,
                        const char *path, struct file_class *class)
{
    class->path = path;
    class->entry = rules_file(catalogue->shared->rules, path, &class->kind);
    if (!class->entry && path_is_within_any(path, &sandbox->secret_mounts))
        class->entry = rules_file(catalogue->shared->rules, USUAL_SECRET_MOUNT, &class->kind);
    if (class->entry)
        return true;
    const struct pointed_path *pointed = table_get(catalogue->files, TEXT_KEY(path));
    if (points_in(pointed, sandbox))
        return classify_variable(catalogue->shared->rules, pointed->variables.items[0], class);
    return classify_moved(catalogue, sandbox, path, class);
}

/* Returns whether the variable is new to that path. */
static bool point_at(const struct observed_sandbox *sandbox, struct table *paths,
                     const char *variable, const char *path)
{
    struct pointed_path *pointed =
        table_get(paths, TEXT_KEY(path))
            ?: table_put(paths, TEXT_KEY(path), xalloc(sizeof(*pointed)));
    if (!points_in(pointed, sandbox))
        pointed->sandboxes[pointed->count++ % POINTING_SANDBOXES] = sandbox->serial;
    return strings_add_once(&pointed->variables, variable);
}

static void follow_folder(struct catalogue *catalogue, const struct observed_sandbox *sandbox,
                          const struct folder_variable *moved, const char *folder,
                          struct strings *paths)
{
    const struct observer_shared *shared = catalogue->shared;
    _cleanup_free_ char *usual = xformat("/%s", moved->folder);
    if (text_ends_with(folder, usual) || strpbrk(folder, "*?"))
        return;
    bool is_new = point_at(sandbox, catalogue->folders, moved->variable, folder);
    array_each(kind, &shared->rules->credentials) {
        array_each(entry, &kind->files) {
            const char *rest = folder_variable_rest(moved, entry->path);
            _cleanup_free_ char *path = rest ? path_from(folder, rest) : NULL;
            /*
             * A test suite may move a folder many times. A relative pattern such as "gh/hosts.yml"
             * covers all of its places at once.
             */
            if (path && is_new)
                shared->sensor->interest->watch_path(
                    shared->sensor, strchr(rest, '/') && !strchr(rest, '*') ? rest : path);
            if (path && !strpbrk(rest, "*?"))
                strings_add(paths, path);
        }
    }
}

void catalogue_follow_variable(struct catalogue *catalogue, const struct observed_sandbox *sandbox,
                               const char *name, const char *value, const char *directory,
                               struct strings *paths)
{
    array_each(moved, &catalogue->shared->rules->neighbourhood.folders) {
        _cleanup_free_ char *folder =
            *value && text_equal(moved->variable, name) ? path_from(directory, value) : NULL;
        if (folder)
            follow_folder(catalogue, sandbox, moved, folder, paths);
    }

    if (!classify_variable(catalogue->shared->rules, name, &(struct file_class){0}))
        return;
    _cleanup_free_ char *list = xstrdup(value);
    for (char *rest = list, *item; (item = strsep(&rest, ":"));) {
        _cleanup_free_ char *path = path_from(directory, item);
        if (!*item || strpbrk(path, "*?") || text_starts_with(path, "/dev/"))
            continue;
        if (point_at(sandbox, catalogue->files, name, path))
            catalogue->shared->sensor->interest->watch_path(catalogue->shared->sensor, path);
        strings_add(paths, path);
    }
}
