#include "broker/sandbox/guard.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "base/log.h"
#include "base/table.h"
#include "base/text.h"
#include "broker/sandbox/mounts.h"

#define WATCHES_MAX 8192

/* Either a folder, for the entries that appear in it, or a decoy file, for writes. */
struct guard_watch {
    const struct file_cover *file;
    char folder[];
};

static void watch(struct sandbox_guard *guard, const char *path, const struct file_cover *file)
{
    uint32_t events = file ? IN_CLOSE_WRITE : IN_CREATE | IN_MOVED_TO | IN_ONLYDIR;
    int id = inotify_add_watch(guard->inotify, path, events);
    if (id < 0 || table_peek(guard->watches, KEY(id)))
        return;
    struct guard_watch *entry = xalloc(sizeof(*entry) + strlen(path) + 1);
    entry->file = file;
    memcpy(entry->folder, path, strlen(path));
    table_put(guard->watches, KEY(id), entry);
}

static void watch_steps(struct sandbox_guard *guard)
{
    array_each(step, &guard->covers.steps) {
        _cleanup_free_ char *folder = path_folder(*step);
        watch(guard, folder, NULL);
    }
}

void guard_start(struct sandbox_guard *guard)
{
    guard->watches = table_new(WATCHES_MAX, free);
    guard->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (guard->inotify < 0)
        log_line(LOG_LEVEL_WARNING, errno,
                 "a credential file that is replaced from outside will show in the sandbox for up "
                 "to %d ms: cannot use inotify",
                 GUARD_ROUND_MS);
    watch_steps(guard);
    array_each(file, &guard->covers.files) {
        if (file->is_decoy)
            watch(guard, file->path, file);
    }
    array_each(folder, &guard->sockets.folders)
        watch(guard, *folder, NULL);
}

/* It goes by the last name alone, since one watch serves every path of a folder. */
static bool is_step(const struct sandbox_guard *guard, const char *name)
{
    array_each(step, &guard->covers.steps) {
        if (text_equal(path_basename(*step), name))
            return true;
    }
    return false;
}

/*
 * A step may be a new folder. It is watched before its files are covered a second time, so that
 * none can appear unnoticed in between.
 */
static int restore_covers(struct sandbox_guard *guard)
{
    int err = covers_restore(&guard->covers);
    watch_steps(guard);
    return err ?: covers_restore(&guard->covers);
}

static int handle_event(struct sandbox_guard *guard, const struct inotify_event *event)
{
    const struct guard_watch *entry = table_peek(guard->watches, KEY(event->wd));
    if (event->mask & IN_IGNORED) {
        table_remove(guard->watches, KEY(event->wd));
        return 0;
    }
    if (entry && entry->file) {
        edits_save(&guard->edits, &guard->covers, entry->file);
        return 0;
    }
    if (!entry || !event->len || is_step(guard, event->name))
        return restore_covers(guard); /* also if the queue has overflowed */

    _cleanup_free_ char *path = xformat("%s/%s", entry->folder, event->name);
    struct stat status;
    if (lstat(path, &status) || !S_ISSOCK(status.st_mode))
        return 0;
    return sockets_hide_new(&guard->sockets);
}

int guard_handle_events(struct sandbox_guard *guard)
{
    _Alignas(struct inotify_event) char events[4096];
    ssize_t len = read(guard->inotify, events, sizeof(events));
    int err = 0;
    for (ssize_t at = 0; !err && at < len;) {
        const struct inotify_event *event = (const void *)(events + at);
        err = handle_event(guard, event);
        at += sizeof(*event) + event->len;
    }
    return err;
}

int guard_make_round(struct sandbox_guard *guard)
{
    return covers_restore(&guard->covers) ?: sockets_hide_new(&guard->sockets);
}
