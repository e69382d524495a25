/* What a command starts with: its environment, its arguments, and the catalogue's files near it. */
#include <unistd.h>

#include "base/text.h"
#include "observe/stage/files.h"
#include "observe/stage/sandbox.h"
#include "system/reach.h"
#include "system/user_files.h"

#define TEMPLATE_MAX ((size_t)64 << 10)

struct search {
    const struct actor *actor;
    const struct program_start *start; /* NULL in a directory that untrusted code may have filled */
    struct user_ids user;
};

/* What stands between "${" and "}": a name, with a default in Yarn, or after "env." in Maven. */
static const char *expand(const struct program_start *start, const char *reference)
{
    reference += text_starts_with(reference, "env.") ? strlen("env.") : 0;
    _cleanup_free_ char *name = xmemdup(reference, strcspn(reference, "}?:-"));
    return variables_get(start->environment, start->environment_len, name) ?: "";
}

/*
 * An .npmrc that takes its token from ${NPM_TOKEN} holds no secret, but it names that one's home.
 */
static void learn_homes(const struct search *search, const struct file_class *class, int path_fd)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    _cleanup_(buffer_free) struct buffer expanded = {0};
    _cleanup_close_ int fd = reach_reopen(path_fd);
    if (fd < 0 || buffer_read_fd(&text, fd, TEMPLATE_MAX) || !strstr(buffer_text(&text), "${"))
        return;
    const char *rest = text.data;
    for (const char *start, *end;
         (start = strstr(rest, "${")) && (end = strchr(start, '}')) && expanded.len < TEMPLATE_MAX;
         rest = end + 1) {
        buffer_add(&expanded, rest, start - rest);
        buffer_add_text(&expanded, expand(search->start, start + 2));
    }
    buffer_add_text(&expanded, rest);

    _cleanup_(fingerprints_free) struct fingerprints found = {0};
    _cleanup_free_ char *origin = xformat("file:%s", class->path);
    struct lesson lesson = {.actor = search->actor, .origin = origin, .found = &found};
    discover_file(search->actor->observer->rules, class->kind, class->entry, expanded.data,
                  expanded.len, NULL, vault_learn, &lesson);
}

static void learn_path(const struct search *search, const char *path)
{
    const struct actor *actor = search->actor;
    struct file_class class;
    _cleanup_close_ int fd =
        classify_path(actor, path, &class) ? user_files_open(search->user, path) : -1;
    if (fd < 0)
        return;
    files_add(actor, &class, fd);
    if (search->start)
        learn_homes(search, &class, fd);
}

static void add_pattern(struct strings *patterns, const char *directory, const char *pattern)
{
    struct buffer whole = {0};
    for (const char *c = text_equal(directory, "/") ? "" : directory; *c; c++) {
        if (strchr("*?[\\", *c))
            buffer_add_char(&whole, '\\');
        buffer_add_char(&whole, *c);
    }
    buffer_format(&whole, "/%s", pattern);
    *array_push(patterns) = buffer_take(&whole);
}

static void learn_patterns(const struct search *search, const struct strings *patterns)
{
    _cleanup_(strings_free) struct strings paths = {0};
    user_files_find(search->user, patterns, &paths);
    array_each(path, &paths)
        learn_path(search, *path);
}

static void learn_directory(const struct search *search, const char *directory)
{
    size_t len = strlen(directory);
    _cleanup_(strings_free) struct strings patterns = {0};
    array_each(kind, &search->actor->observer->rules->credentials) {
        array_each(entry, &kind->files) {
            if (entry->path && *entry->path != '/')
                add_pattern(&patterns, directory, entry->path);
            else if (entry->path && text_starts_with(entry->path, directory) &&
                     entry->path[len] == '/')
                add_pattern(&patterns, directory, entry->path + len + 1);
        }
    }
    learn_patterns(search, &patterns);
}

static void learn_moved_folder(const struct search *search, const struct folder_variable *moved)
{
    const struct program_start *start = search->start;
    const char *value = variables_get(start->environment, start->environment_len, moved->variable);
    if (!value || !*value)
        return;
    _cleanup_free_ char *folder = path_from(start->directory, value);
    _cleanup_(strings_free) struct strings patterns = {0};
    array_each(kind, &search->actor->observer->rules->credentials) {
        array_each(entry, &kind->files) {
            const char *rest = folder_variable_rest(moved, entry->path);
            if (rest)
                add_pattern(&patterns, folder, rest);
        }
    }
    learn_patterns(search, &patterns);
}

static void learn_files(const struct search *own, const char *directory)
{
    const struct actor *actor = own->actor;
    _cleanup_free_ char *home = actor->sandbox->home ? path_from("/", actor->sandbox->home) : NULL;
    if (home)
        learn_directory(own, home);
    if (!text_equal(directory, home))
        learn_directory(&(struct search){.actor = actor, .user = own->user}, directory);
    _cleanup_(strings_free) struct strings pointed = {0};
    table_each(entry, actor->observer->pointed)
        strings_add(&pointed, table_key(entry));
    array_each(path, &pointed)
        learn_path(own, *path);
    array_each(moved, &actor->observer->rules->neighbourhood.folders)
        learn_moved_folder(own, moved);
}

static void join(struct buffer *out, char *const *strings, size_t count)
{
    for (size_t i = 0; i < count && strings[i]; i++)
        buffer_add(out, strings[i], strlen(strings[i]) + 1);
}

void observer_prepare(struct observer *observer, const struct strings *environment,
                      char *const *args, const char *directory, uid_t uid, gid_t gid)
{
    struct actor actor = {.observer = observer, .sandbox = observer->only};
    if (!actor.sandbox)
        return;
    _cleanup_(buffer_free) struct buffer variables = {0};
    _cleanup_(buffer_free) struct buffer arguments = {0};
    _cleanup_(fingerprints_free) struct fingerprints found = {0};
    join(&variables, environment->items, environment->count);
    join(&arguments, args, args ? SIZE_MAX : 0);

    const char *text = buffer_text(&variables);
    sandbox_set_up(observer, actor.sandbox, getpid(), text, variables.len);
    struct program_start start = {
        .directory = directory, .environment = text, .environment_len = variables.len, .uid = uid};
    sandbox_read_config_files(&actor, &start);
    _unused_ _cleanup_(environment_free) struct environment *learned =
        environment_learn(&actor, text, variables.len, directory);
    learn_files(&(struct search){&actor, &start, {uid, gid}}, directory);
    discover_text(observer->rules, buffer_text(&arguments), arguments.len, vault_learn,
                  &(struct lesson){.actor = &actor, .origin = "argv", .found = &found});
    actor.sandbox->configured = true;
}
