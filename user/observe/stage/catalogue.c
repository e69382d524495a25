/* Where the catalogue's files are: by their names, and wherever its variables point. */
#include <strings.h>

#include "base/text.h"
#include "observe/stage/files.h"
#include "observe/stage/sandbox.h"

#define POINTED_MAX 1024
#define POINTING_SANDBOXES 64

/* A file or folder that a variable names counts only in the sandboxes where it does. */
struct pointed {
    struct strings variables;
    uint64_t sandboxes[POINTING_SANDBOXES]; /* the serials of the latest */
    size_t count;
};

static void free_pointed(void *value)
{
    struct pointed *pointed = value;
    strings_free(&pointed->variables);
    free(pointed);
}

void catalogue_init(struct observer *observer)
{
    observer->pointed = table_new(POINTED_MAX, free_pointed);
    observer->moved = table_new(POINTED_MAX, free_pointed);
}

void files_watch_catalogue(struct observer *observer)
{
    array_each(kind, &observer->rules->credentials) {
        array_each(entry, &kind->files) {
            if (entry->path)
                observer->sensor->interest->watch_path(observer->sensor, entry->path);
        }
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

static bool points_in(const struct pointed *pointed, const struct sandbox *sandbox)
{
    for (size_t i = 0; pointed && i < POINTING_SANDBOXES; i++) {
        if (pointed->sandboxes[i] == sandbox->serial)
            return true;
    }
    return false;
}

/* rest is a path within a moved folder. It is looked up as if it were in the usual place. */
static bool classify_in_folder(const struct rules *rules, const struct pointed *pointed,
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
static bool classify_moved(struct observer *observer, const struct sandbox *sandbox,
                           const char *path, struct file_class *class)
{
    for (const char *end = path;
         table_count(observer->moved) && *end && (end = strchr(end + 1, '/'));) {
        const struct pointed *pointed = table_get(observer->moved, path, end - path);
        if (pointed && (!sandbox || points_in(pointed, sandbox)) &&
            classify_in_folder(observer->rules, pointed, end, class))
            return true;
    }
    return false;
}

bool is_pointed_at(struct observer *observer, const char *path)
{
    return table_peek(observer->pointed, TEXT_KEY(path)) ||
           classify_moved(observer, NULL, path, &(struct file_class){0});
}

bool classify_path(const struct actor *actor, const char *path, struct file_class *class)
{
    class->path = path;
    class->entry = rules_file(actor->observer->rules, path, &class->kind);
    if (class->entry)
        return true;
    const struct pointed *pointed = table_get(actor->observer->pointed, TEXT_KEY(path));
    if (points_in(pointed, actor->sandbox))
        return classify_variable(actor->observer->rules, pointed->variables.items[0], class);
    return classify_moved(actor->observer, actor->sandbox, path, class);
}

/* Returns whether the variable is new to that path. */
static bool point_at(const struct actor *actor, struct table *paths, const char *variable,
                     const char *path)
{
    struct pointed *pointed = table_get(paths, TEXT_KEY(path))
                                  ?: table_put(paths, TEXT_KEY(path), xalloc(sizeof(*pointed)));
    if (!points_in(pointed, actor->sandbox))
        pointed->sandboxes[pointed->count++ % POINTING_SANDBOXES] = actor->sandbox->serial;
    return strings_add_once(&pointed->variables, variable);
}

/* The program may have read it already, before the sensor knew to report that. */
static void catch_up(const struct actor *actor, const char *path)
{
    struct file_class class;
    if (actor->observer->watching && classify_path(actor, path, &class))
        files_add_own(actor, &class, path);
}

static void follow_folder(const struct actor *actor, const struct folder_variable *moved,
                          const char *folder)
{
    struct observer *observer = actor->observer;
    _cleanup_free_ char *usual = xformat("/%s", moved->folder);
    if (text_ends_with(folder, usual) || strpbrk(folder, "*?"))
        return;
    bool is_new = point_at(actor, observer->moved, moved->variable, folder);
    array_each(kind, &observer->rules->credentials) {
        array_each(entry, &kind->files) {
            const char *rest = folder_variable_rest(moved, entry->path);
            _cleanup_free_ char *path = rest ? path_from(folder, rest) : NULL;
            /* A test suite moves a folder many times. "gh/hosts.yml" is one pattern for them all.
             */
            if (path && is_new)
                observer->sensor->interest->watch_path(
                    observer->sensor, strchr(rest, '/') && !strchr(rest, '*') ? rest : path);
            if (path && !strpbrk(rest, "*?"))
                catch_up(actor, path);
        }
    }
}

void files_follow_variable(const struct actor *actor, const char *name, const char *value,
                           const char *directory)
{
    array_each(moved, &actor->observer->rules->neighbourhood.folders) {
        _cleanup_free_ char *folder =
            *value && text_equal(moved->variable, name) ? path_from(directory, value) : NULL;
        if (folder)
            follow_folder(actor, moved, folder);
    }

    if (!classify_variable(actor->observer->rules, name, &(struct file_class){0}))
        return;
    _cleanup_free_ char *list = xstrdup(value);
    for (char *rest = list, *item; (item = strsep(&rest, ":"));) {
        _cleanup_free_ char *path = path_from(directory, item);
        if (!*item || strpbrk(path, "*?") || text_starts_with(path, "/dev/"))
            continue;
        if (point_at(actor, actor->observer->pointed, name, path))
            actor->observer->sensor->interest->watch_path(actor->observer->sensor, path);
        catch_up(actor, path);
    }
}
