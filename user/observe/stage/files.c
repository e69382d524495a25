#include "observe/stage/files.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"
#include "system/proc.h"
#include "system/reach.h"

#define FILES_MAX 16384
/* Of a larger file only this much is searched, and a stand-in speaks for the rest. */
#define FILE_SIZE_MAX ((size_t)4 << 20)
/* Watched code can write broken files all day. */
#define FLAWS_TOLD 16

struct file {
    char *path; /* the name that made it a credential file */
    struct fingerprints credentials;
    uint64_t epoch;   /* of the sandbox that they were learned in */
    uint64_t version; /* a hash of the contents, or of their size and time */
    uint64_t reader;  /* the serial of the last program to read it */
};

static void free_file(void *value)
{
    struct file *file = value;
    fingerprints_free(&file->credentials);
    free(file->path);
    free(file);
}

void files_init(struct observer *observer)
{
    observer->files = table_named("stage_files", table_new(FILES_MAX, free_file));
    catalogue_init(observer);
}

static struct file *add_file(struct observer *observer, const struct channel_id *id,
                             const char *path)
{
    struct file *file = table_get(observer->files, KEY(*id));
    if (file && text_equal(file->path, path))
        return file;
    file = xalloc(sizeof(*file));
    file->path = xstrdup(path);
    return table_put(observer->files, KEY(*id), file);
}

static void warn_of_flaw(struct observer *observer, const struct file_class *class,
                         struct flaw flaw)
{
    if (observer->flawed_files >= FLAWS_TOLD)
        return;
    observer->flawed_files++;
    log_warning("%s:%zu: not valid %s: %s; its secrets may be unknown or lack their homes, and it "
                "marks its readers%s",
                safe_name(observer, class->path), flaw.line,
                file_format_names[class->entry->format], flaw.cause,
                observer->flawed_files == FLAWS_TOLD ? "; no more such files are named" : "");
}

static void learn_text(const struct actor *actor, const struct file_class *class, struct file *file,
                       const char *text, size_t len, bool whole)
{
    const struct rules *rules = actor->observer->rules;
    _cleanup_free_ char *origin = xformat("file:%s", file->path);
    struct lesson lesson = {.actor = actor, .origin = origin, .found = &file->credentials};
    file->credentials.count = 0;
    redactor_note_file(actor->observer->vault.redactor, text, len);
    struct flaw flaw;
    int err =
        discover_file(rules, class->kind, class->entry, text, len, &flaw, vault_learn, &lesson);
    if (err || !whole)
        vault_learn_stand_in(&lesson, class->kind->kind);
    if (flaw.cause && whole)
        warn_of_flaw(actor->observer, class, flaw);
    fingerprints_tidy(&file->credentials);
    file->epoch = actor->sandbox->epoch;
}

static bool is_new_version(const struct actor *actor, struct file *file, uint64_t version)
{
    bool known = file->version == version && file->epoch == actor->sandbox->epoch;
    file->version = version;
    return !known;
}

static void learn_fd(const struct actor *actor, const struct file_class *class, struct file *file,
                     int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    int64_t version[] = {status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    if (!is_new_version(actor, file, keyed_hash(version, sizeof(version))))
        return;
    _cleanup_(buffer_free) struct buffer text = {0};
    int err = buffer_read_fd(&text, fd, FILE_SIZE_MAX);
    learn_text(actor, class, file, buffer_text(&text), text.len, !err);
    if (err == -EFBIG)
        emit_gap(actor, "file_too_large", file->path, 1);
}

void files_add(const struct actor *actor, const struct file_class *class, int path_fd)
{
    struct sensor *sensor = actor->observer->sensor;
    struct channel_id id;
    if (sensor->source->identify(sensor, path_fd, &id))
        return;
    struct file *file = add_file(actor->observer, &id, class->path);
    sensor->interest->watch_file(sensor, &id);
    _cleanup_close_ int fd = reach_reopen(path_fd);
    if (fd >= 0)
        learn_fd(actor, class, file, fd);
}

static bool classify_event(const struct actor *actor, const struct event *event,
                           struct file_class *class)
{
    return classify_path(actor, event_text(event, 0), class) ||
           classify_path(actor, event_text(event, 1), class);
}

/* By the name that it was first known under, or else by either of the event's. */
static struct file *find_file(const struct actor *actor, const struct event *event,
                              struct file_class *class)
{
    struct observer *observer = actor->observer;
    const char *path = event_text(event, 0);
    struct file *file = table_get(observer->files, KEY(event->file.id));
    /* Without generations, a new file can have the id of an old one. */
    bool renewed = file && !event->file.id.generation && classify_path(actor, path, class);
    if (file && !renewed && classify_path(actor, file->path, class))
        return file;
    if (classify_event(actor, event, class))
        return add_file(observer, &event->file.id, class->path);
    if (!file && !is_pointed_at(observer, path))
        observer->sensor->interest->ignore_file(observer->sensor, &event->file.id);
    return NULL;
}

static void emit_access(const struct actor *actor, const struct event *event,
                        const struct file_class *class, const struct file *file)
{
    _cleanup_free_ char *origin = xformat("file:%s", class->path);
    struct fact fact = {.type = event->type == EVENT_OPEN ? FACT_OPEN : FACT_READ};
    fact.read = (struct read_fact){
        .source = FROM_FILE,
        .kind = class->kind->kind,
        .origin = safe_name(actor->observer, origin),
        .channel = event->file.error ? 0 : channel_number(&event->file.id),
        .error = event->file.error,
    };
    if (file)
        fact.read.credentials = (fingerprint_list)LIST_OF(&file->credentials);
    emit(actor, &fact);
}

static char *passed_path(const struct process *process, const char *path)
{
    _cleanup_free_ char *now = *path == '/' ? NULL : proc_link((pid_t)process->id.pid, "cwd");
    return path_from(now ?: process->directory, path);
}

/* A path that the process passed counts only if the kernel's say nothing. */
static void follow_link(const struct actor *actor, const struct process *process,
                        const struct event *event)
{
    struct file_class class;
    if (!*event_text(event, 2) || table_peek(actor->observer->files, KEY(event->file.id)) ||
        classify_event(actor, event, &class))
        return;
    _cleanup_free_ char *link = passed_path(process, event_text(event, 2));
    if (classify_path(actor, link, &class))
        add_file(actor->observer, &event->file.id, link);
}

void on_open(const struct actor *actor, const struct process *process, const struct event *event)
{
    struct file_class class;
    follow_link(actor, process, event);
    _cleanup_free_ char *tried =
        event->file.error ? passed_path(process, event_text(event, 0)) : NULL;
    if (tried ? classify_path(actor, tried, &class) : !!find_file(actor, event, &class))
        emit_access(actor, event, &class, NULL);
}

static void learn_read(const struct actor *actor, const struct file_class *class, struct file *file,
                       const struct event *event)
{
    const char *data = event_data(event);
    bool whole = !event->file.offset && event->data_size >= event->file.size;
    _cleanup_close_ int fd = whole || event->flags & EVENT_REMOTE_FS
                                 ? -1
                                 : sensor_open_file(actor->observer->sensor, (pid_t)event->pid,
                                                    event_text(event, 0), &event->file.id);
    if (fd >= 0)
        learn_fd(actor, class, file, fd);
    else if (!whole && !event->data_size && file->epoch == actor->sandbox->epoch)
        return;
    else if (is_new_version(actor, file, keyed_hash(data, event->data_size)))
        learn_text(actor, class, file, data, event->data_size, whole);
}

void on_file_read(const struct actor *actor, const struct process *process,
                  const struct event *event)
{
    struct file_class class;
    struct file *file = find_file(actor, event, &class);
    if (!file)
        return;
    bool goes_on = event->file.offset && file->reader == process->program;
    if (goes_on && !(event->flags & EVENT_REMOTE_FS))
        return;
    file->reader = process->program;
    learn_read(actor, &class, file, event);
    emit_access(actor, event, &class, file);
}

/* To name or rename a file takes no right to read it, and credtrace must not lend its own. */
void files_add_own(const struct actor *actor, const struct file_class *class, const char *path)
{
    _cleanup_close_ int fd = reach_path((pid_t)actor->id.pid, path);
    struct stat status;
    if (fd >= 0 && !fstat(fd, &status) && status.st_uid == actor->observer->uid &&
        status.st_mode & S_IRUSR)
        files_add(actor, class, fd);
}

void on_link(const struct actor *actor, const struct process *process, const struct event *event)
{
    _cleanup_free_ char *from = passed_path(process, event_text(event, 0));
    _cleanup_free_ char *to = passed_path(process, event_text(event, 1));
    struct file_class class;
    if (classify_path(actor, to, &class) || classify_path(actor, from, &class))
        files_add_own(actor, &class, to);
}
