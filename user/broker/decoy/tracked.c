#include "broker/decoy/tracked.h"

#include "base/log.h"
#include "base/text.h"
#include "broker/decoy/announce.h"

#define INDEX_MAX ((size_t)64 << 20)

/* The index that was read last. Most of a project's files share one. */
struct git_index {
    char *path;
    struct buffer entries;
};

static bool load_index(struct git_index *index, struct user_ids user, struct slice folder)
{
    _cleanup_free_ char *path = xformat("%.*s/.git/index", (int)folder.len, folder.data);
    if (text_equal(path, index->path))
        return true;
    _cleanup_close_ int fd = user_files_open(user, path);
    if (fd < 0)
        return false;
    free(index->path);
    index->path = take_ptr(path);
    buffer_truncate(&index->entries, 0);
    buffer_read_fd(&index->entries, fd, INDEX_MAX);
    return true;
}

/*
 * In versions 2 and 3 of the index, an entry's path follows its length and ends in a NUL. An entry
 * that is marked skip-worktree has flags in between, so it is not found, and git ignores its decoy.
 */
static bool lists(const struct git_index *index, const char *name)
{
    _cleanup_(buffer_free) struct buffer entry = {0};
    buffer_add_char(&entry, (char)strlen(name));
    buffer_add(&entry, name, strlen(name) + 1);
    return memmem(buffer_text(&index->entries), index->entries.len, entry.data, entry.len);
}

static bool is_tracked(struct git_index *index, struct user_ids user, const char *path)
{
    for (const char *slash = strrchr(path, '/'); slash && slash > path;
         slash = memrchr(path, '/', slash - path)) {
        if (load_index(index, user, slice_between(path, slash)))
            return lists(index, slash + 1);
    }
    return false;
}

static bool is_covered(const struct sandbox_view *view, const struct held_text *held)
{
    array_each(file, &view->files) {
        if (text_equal(file->path, held->name))
            return true;
    }
    return false;
}

void warn_of_tracked_files(const struct holdings *holdings, const struct sandbox_view *view)
{
    struct git_index index = {0};
    array_each(held, &holdings->texts) {
        if (held->type != HELD_FILE || !is_covered(view, held) ||
            !is_tracked(&index, holdings_user(holdings), held->resolved))
            continue;
        _cleanup_free_ char *name = announced_name(holdings, held->origin);
        log_warning("git tracks %s, so the command can read what was committed, and could commit "
                    "the decoy: untrack it, --pass it, or run 'git update-index --skip-worktree' "
                    "on it",
                    name);
    }
    free(index.path);
    buffer_free(&index.entries);
}
