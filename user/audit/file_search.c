#include "audit/file_search.h"

#include <fts.h>
#include <glob.h>

#include "base/glob.h"
#include "base/text.h"

/* Large, and not where anyone keeps credentials. */
static const char *const skipped_folders[] = {
    "/proc", "/sys", "/dev", "/usr", "/nix", "node_modules", "site-packages", ".git/objects",
};

static void report_if_listed(const struct file_search *search, const char *path)
{
    const struct credential_kind *kind;
    const struct credential_file *file = rules_file(search->rules, path, &kind);
    if (file)
        search->found(path, kind, file, search->context);
}

static bool is_skipped(const char *path)
{
    for (size_t i = 0; i < ARRAY_SIZE(skipped_folders); i++) {
        if (glob_path(skipped_folders[i], path))
            return true;
    }
    return false;
}

static void walk(const struct file_search *search, const char *folder)
{
    _cleanup_free_ char *root = xstrdup(folder);
    char *const roots[] = {root, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!tree)
        return;

    size_t entries = 0;
    for (FTSENT *entry; entries < SEARCH_MAX_ENTRIES && (entry = fts_read(tree)); entries++) {
        if (entry->fts_info != FTS_D)
            report_if_listed(search, entry->fts_path);
        else if (entry->fts_level >= SEARCH_MAX_DEPTH ||
                 (entry->fts_level && is_skipped(entry->fts_path)))
            fts_set(tree, entry, FTS_SKIP);
    }
    fts_close(tree);
    if (entries == SEARCH_MAX_ENTRIES)
        search->gave_up(folder, search->context);
}

static void join_pattern(struct buffer *full, const char *folder, const char *pattern)
{
    for (const char *c = folder; *c; c++)
        buffer_format(full, "%s%c", strchr("\\*?[", *c) ? "\\" : "", *c);
    buffer_format(full, "%s%s", *folder && !text_ends_with(folder, "/") ? "/" : "", pattern);
}

/* Goes straight to a pattern's files, which works in a folder that cannot be listed too. */
static void expand(const struct file_search *search, const char *folder, const char *pattern)
{
    _cleanup_(buffer_free) struct buffer full = {0};
    join_pattern(&full, folder, pattern);

    char *any_depth = strstr(full.data, "/**");
    if (any_depth)
        *any_depth = '\0';

    glob_t paths = {0};
    glob(full.data, 0, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        if (any_depth)
            walk(search, paths.gl_pathv[i]);
        else
            report_if_listed(search, paths.gl_pathv[i]);
    }
    globfree(&paths);
}

/* Expands the relative file patterns under a folder, or the absolute ones if folder is "". */
static void expand_all(const struct file_search *search, const char *folder)
{
    array_each(kind, &search->rules->credentials) {
        array_each(file, &kind->files) {
            if (file->path && (*file->path == '/') == !*folder)
                expand(search, folder, file->path);
        }
    }
}

/* Finds an entry's files in the folders that variables such as DOCKER_CONFIG name. */
static void follow_folders(const struct file_search *search, const struct credential_kind *kind,
                           const struct credential_file *file)
{
    array_each(moved, &search->rules->neighbourhood.folders) {
        const char *rest = folder_variable_rest(moved, file->path);
        const char *folder = rest ? getenv(moved->variable) : NULL;
        if (!folder || !*folder)
            continue;
        _cleanup_(buffer_free) struct buffer full = {0};
        join_pattern(&full, folder, rest);
        glob_t paths = {0};
        glob(full.data, 0, NULL, &paths);
        for (size_t i = 0; i < paths.gl_pathc; i++) {
            if (!credential_file_excepts(file, paths.gl_pathv[i]))
                search->found(paths.gl_pathv[i], kind, file, search->context);
        }
        globfree(&paths);
    }
}

static void follow_variables(const struct file_search *search)
{
    array_each(kind, &search->rules->credentials) {
        array_each(file, &kind->files) {
            _cleanup_free_ char *paths = xstrdup(file->variable ? getenv(file->variable) : NULL);
            for (char *rest = paths; rest;)
                search->found(strsep(&rest, ":"), kind, file, search->context);
            follow_folders(search, kind, file);
        }
    }
}

static void add_folder(struct strings *folders, const char *path)
{
    _cleanup_free_ char *resolved = path ? realpath(path, NULL) : NULL;
    if (resolved)
        strings_add_once(folders, resolved);
}

void file_search_run(const struct file_search *search)
{
    _cleanup_(strings_free) struct strings folders = {0};
    add_folder(&folders, getenv("HOME"));
    add_folder(&folders, ".");
    add_folder(&folders, "/root");
    glob_t homes = {0};
    glob("/home/*", GLOB_ONLYDIR, NULL, &homes);
    for (size_t i = 0; i < homes.gl_pathc; i++)
        add_folder(&folders, homes.gl_pathv[i]);
    globfree(&homes);

    follow_variables(search);
    expand_all(search, "");
    array_each(folder, &folders) {
        expand_all(search, *folder);
        walk(search, *folder);
    }
}
