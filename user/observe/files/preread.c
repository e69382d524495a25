#include "observe/files/preread.h"

#include "base/log.h"
#include "base/text.h"
#include "observe/common/paths.h"
#include "observe/credentials/credentials.h"
#include "system/untrusted.h"
#include "system/user_files.h"

#define TEMPLATE_MAX ((size_t)64 << 10)
#define PROJECT_ENTRIES_MAX 10000
#define HOME_ENTRIES_MAX 3000
#define ANY_DEPTH "/*/*/*"

struct preread {
    struct files *files;
    const struct actor *actor;
    const struct program_start *start; /* NULL in a directory that untrusted code may have filled */
    struct user_ids user;
};

/*
 * The value of what stands between "${" and "}". That is a variable's name, which Yarn may follow
 * with a default, and Maven puts "env." before.
 */
static const char *expand(const struct program_start *start, const char *reference)
{
    reference += text_starts_with(reference, "env.") ? strlen("env.") : 0;
    _cleanup_free_ char *name = xmemdup(reference, strcspn(reference, "}?:-"));
    return variables_get(start->environment, start->environment_len, name) ?: "";
}

/*
 * An .npmrc that takes its token from ${NPM_TOKEN} holds no secret, but it does name that token's
 * home. So the file is also read with its variables expanded.
 */
static void learn_homes(const struct preread *search, const struct file_class *class, int path_fd)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    _cleanup_(buffer_free) struct buffer expanded = {0};
    _cleanup_close_ int fd = untrusted_reopen(path_fd);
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
    struct finding_source source = {.actor = search->actor, .origin = origin, .found = &found};
    discover_file(search->actor->shared->rules, class->kind, class->entry, expanded.data,
                  expanded.len, NULL, credential_learn, &source);
}

/* A backup holds what its original did, as credentials.bak and .claude.json.backup.17 do. */
static bool classify_backup(const struct preread *search, const char *path,
                            struct file_class *class)
{
    static const char *const marks[] = {"~", ".bak", ".backup", ".old", ".orig", ".save"};
    for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
        const char *mark = strstr(path_basename(path), marks[i]);
        _cleanup_free_ char *original = mark ? xmemdup(path, mark - path) : NULL;
        if (original && catalogue_classify(files_catalogue(search->files), search->actor->sandbox,
                                           original, class)) {
            class->path = path;
            return true;
        }
    }
    return false;
}

static void learn_path(const struct preread *search, const char *path)
{
    const struct actor *actor = search->actor;
    struct file_class class;
    bool is_wanted =
        catalogue_classify(files_catalogue(search->files), actor->sandbox, path, &class) ||
        (actor->shared->listener && classify_backup(search, path, &class));
    _cleanup_close_ int fd = is_wanted ? user_files_open(search->user, path) : -1;
    if (fd < 0)
        return;
    files_add(search->files, actor, &class, fd);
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

static void learn_patterns(const struct preread *search, const struct strings *patterns)
{
    _cleanup_(strings_free) struct strings paths = {0};
    user_files_find(search->user, patterns, &paths);
    array_each(path, &paths)
        learn_path(search, *path);
}

static void learn_directory(const struct preread *search, const char *directory)
{
    size_t len = strlen(directory);
    _cleanup_(strings_free) struct strings patterns = {0};
    array_each(kind, &search->actor->shared->rules->credentials) {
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

static void learn_moved_folder(const struct preread *search, const struct folder_variable *moved)
{
    const struct program_start *start = search->start;
    const char *value = variables_get(start->environment, start->environment_len, moved->variable);
    if (!value || !*value)
        return;
    _cleanup_free_ char *folder = path_from(start->directory, value);
    _cleanup_(strings_free) struct strings patterns = {0};
    array_each(kind, &search->actor->shared->rules->credentials) {
        array_each(entry, &kind->files) {
            const char *rest = folder_variable_rest(moved, entry->path);
            if (rest)
                add_pattern(&patterns, folder, rest);
        }
    }
    learn_patterns(search, &patterns);
}

/* glob(3) has no "**", so each depth up to a limit gets a pattern of its own. */
static void add_absolute_pattern(struct strings *patterns, const char *pattern)
{
    const char *any = strstr(pattern, "/**/");
    if (!any)
        strings_add(patterns, pattern);
    for (int depth = 0; any && depth <= (int)strlen(ANY_DEPTH) / 2; depth++)
        *array_push(patterns) = xformat("%.*s%.*s%s", (int)(any - pattern), pattern, 2 * depth,
                                        ANY_DEPTH, any + strlen("/**"));
}

static void learn_system(const struct preread *search)
{
    _cleanup_(strings_free) struct strings patterns = {0};
    array_each(kind, &search->actor->shared->rules->credentials) {
        array_each(entry, &kind->files) {
            if (entry->path && *entry->path == '/')
                add_absolute_pattern(&patterns, entry->path);
        }
    }
    learn_patterns(search, &patterns);
}

/* Returns false if the folder has more entries than were looked at. */
static bool learn_below(const struct preread *search, const char *folder, size_t limit)
{
    _cleanup_(strings_free) struct strings paths = {0};
    bool is_whole = user_files_walk(search->user, folder, limit, &paths);
    array_each(path, &paths)
        learn_path(search, *path);
    return is_whole;
}

/*
 * A watch can learn a file when it is opened, but a decoy must be there from the start. So for the
 * broker, this also looks at the system's files, all through the project, and near the top of the
 * home, where other projects and downloads are.
 */
static void learn_further(const struct preread *search, const char *home)
{
    learn_system(search);
    const char *project = search->actor->sandbox->setup.project;
    if (project && *project && !learn_below(search, project, PROJECT_ENTRIES_MAX))
        log_note("only the first %d entries of %s were searched for credential files",
                 PROJECT_ENTRIES_MAX, safe_name(search->actor->shared, project));
    if (home && !text_equal(home, "/"))
        learn_below(search, home, HOME_ENTRIES_MAX);
}

void files_preread(struct files *files, const struct actor *actor,
                   const struct program_start *start, gid_t gid)
{
    const struct preread own = {files, actor, start, {start->uid, gid}};
    _cleanup_free_ char *home =
        actor->sandbox->setup.home ? path_from("/", actor->sandbox->setup.home) : NULL;
    if (home)
        learn_directory(&own, home);
    if (!text_equal(start->directory, home))
        learn_directory(&(struct preread){files, actor, NULL, own.user}, start->directory);
    _cleanup_(strings_free) struct strings pointed = {0};
    catalogue_list_pointed(files_catalogue(files), &pointed);
    array_each(path, &pointed)
        learn_path(&own, *path);
    array_each(moved, &actor->shared->rules->neighbourhood.folders)
        learn_moved_folder(&own, moved);
    if (actor->shared->listener)
        learn_further(&(struct preread){files, actor, NULL, own.user}, home);
}
