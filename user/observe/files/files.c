#include "observe/files/files.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "observe/common/channels.h"
#include "observe/common/paths.h"
#include "observe/credentials/credentials.h"
#include "system/proc.h"
#include "system/untrusted.h"

#define FILES_MAX 16384
/* Of a larger file only this much is searched, and a stand-in credential represents the rest. */
#define FILE_SIZE_MAX ((size_t)4 << 20)
/* Watched code can write any number of broken files, so only so many are warned of. */
#define FLAWS_TOLD 16

struct files {
    struct catalogue *catalogue;
    struct table *by_id; /* of struct tracked_file */
    unsigned flaws_told;
};

struct tracked_file {
    char *path; /* the name that made it a credential file */
    struct fingerprints credentials;
    uint64_t epoch;   /* of the sandbox that they were learned in */
    uint64_t version; /* a hash of the contents, or of their size and time */
    uint64_t reader;  /* the serial of the last program to read it */
};

static void free_file(void *value)
{
    struct tracked_file *file = value;
    fingerprints_free(&file->credentials);
    free(file->path);
    free(file);
}

struct files *files_new(const struct observer_shared *shared)
{
    struct files *files = xalloc(sizeof(*files));
    files->catalogue = catalogue_new(shared);
    files->by_id = table_named("stage_files", table_new(FILES_MAX, free_file));
    return files;
}

void files_free(struct files **files)
{
    struct files *taken = take_ptr(*files);
    if (!taken)
        return;
    table_free(&taken->by_id);
    catalogue_free(&taken->catalogue);
    free(taken);
}

struct catalogue *files_catalogue(const struct files *files)
{
    return files->catalogue;
}

uint64_t files_evictions(const struct files *files)
{
    return table_evictions(files->by_id);
}

static bool classify(struct files *files, const struct actor *actor, const char *path,
                     struct file_class *class)
{
    return catalogue_classify(files->catalogue, actor->sandbox, path, class);
}

static struct tracked_file *add_file(struct files *files, const struct channel_id *id,
                                     const char *path)
{
    struct tracked_file *file = table_get(files->by_id, KEY(*id));
    if (file && text_equal(file->path, path))
        return file;
    file = xalloc(sizeof(*file));
    file->path = xstrdup(path);
    return table_put(files->by_id, KEY(*id), file);
}

static void warn_of_flaw(struct files *files, const struct observer_shared *shared,
                         const struct file_class *class, struct flaw flaw)
{
    if (files->flaws_told >= FLAWS_TOLD)
        return;
    files->flaws_told++;
    log_warning("%s:%zu: not valid %s: %s; its secrets may be unknown or lack their homes, and it "
                "marks its readers%s",
                safe_name(shared, class->path), flaw.line, file_format_names[class->entry->format],
                flaw.cause,
                files->flaws_told == FLAWS_TOLD ? "; no more such files are named" : "");
}

static struct searched_file learn_text(struct files *files, const struct actor *actor,
                                       const struct file_class *class, struct tracked_file *file,
                                       const char *text, size_t len, bool whole)
{
    const struct rules *rules = actor->shared->rules;
    _cleanup_free_ char *origin = xformat("file:%s", file->path);
    struct finding_source source = {.actor = actor, .origin = origin, .found = &file->credentials};
    file->credentials.count = 0;
    redactor_note_file(vault_redactor(actor->shared->vault), text, len);
    struct flaw flaw;
    int err = discover_file(rules, class->kind, class->entry, text, len, &flaw, credential_learn,
                            &source);
    if (err || !whole)
        credential_learn_stand_in(&source, class->kind->kind);
    if (flaw.cause && whole)
        warn_of_flaw(files, actor->shared, class, flaw);
    fingerprints_tidy(&file->credentials);
    file->epoch = actor->sandbox->epoch;
    return (struct searched_file){.path = file->path,
                                  .kind = class->kind,
                                  .entry = class->entry,
                                  .text = {text, len},
                                  .is_whole = whole,
                                  .is_understood = !err,
                                  .is_malformed = flaw.cause != NULL};
}

static bool is_new_version(const struct actor *actor, struct tracked_file *file, uint64_t version)
{
    bool known = file->version == version && file->epoch == actor->sandbox->epoch;
    file->version = version;
    return !known;
}

static void learn_fd(struct files *files, const struct actor *actor, const struct file_class *class,
                     struct tracked_file *file, int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    int64_t version[] = {status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    if (!is_new_version(actor, file, keyed_hash(version, sizeof(version))))
        return;
    _cleanup_(buffer_free) struct buffer text = {0};
    int err = buffer_read_fd(&text, fd, FILE_SIZE_MAX);
    struct searched_file searched =
        learn_text(files, actor, class, file, buffer_text(&text), text.len, !err);
    searched.fd = fd;
    const struct discovery_listener *listener = actor->shared->listener;
    if (listener && !actor->sandbox->is_sealed)
        listener->file(&searched, listener->context);
    if (err == -EFBIG)
        emit_gap(actor, "file_too_large", file->path, 1);
}

void files_add(struct files *files, const struct actor *actor, const struct file_class *class,
               int path_fd)
{
    struct sensor *sensor = actor->shared->sensor;
    struct channel_id id;
    if (sensor->source->identify(sensor, path_fd, &id))
        return;
    struct tracked_file *file = add_file(files, &id, class->path);
    sensor->interest->watch_file(sensor, &id);
    _cleanup_close_ int fd = untrusted_reopen(path_fd);
    if (fd >= 0)
        learn_fd(files, actor, class, file, fd);
}

/* Makes absolute a path that the actor passed to a system call. To free. */
static char *passed_path(const struct actor *actor, const char *directory, const char *path)
{
    _cleanup_free_ char *now = *path == '/' ? NULL : proc_link((pid_t)actor->id.pid, "cwd");
    return path_from(now ?: directory, path);
}

/*
 * The path that a process opened may be a symbolic link, and only the link may have the name of a
 * credential file.
 */
static struct tracked_file *add_through_link(struct files *files, const struct actor *actor,
                                             const struct event *event, const char *directory,
                                             struct file_class *class)
{
    if (!*event_text(event, 2))
        return NULL;
    _cleanup_free_ char *link = passed_path(actor, directory, event_text(event, 2));
    if (!classify(files, actor, link, class))
        return NULL;
    struct tracked_file *file = add_file(files, &event->file.id, link);
    class->path = file->path;
    return file;
}

/*
 * Classifies the event's file by the name that it was first known under, or else by the kernel's
 * two paths for it, or last by the path that the process passed. NULL if it is no credential file.
 */
static struct tracked_file *find_file(struct files *files, const struct actor *actor,
                                      const struct event *event, const char *directory,
                                      struct file_class *class)
{
    const char *path = event_text(event, 0);
    struct tracked_file *file = table_get(files->by_id, KEY(event->file.id));
    /* On a filesystem without inode generations, a new file can have the id of an old one. */
    bool is_renewed = file && !event->file.id.generation && classify(files, actor, path, class);
    if (file && !is_renewed && classify(files, actor, file->path, class))
        return file;
    if (is_renewed || classify(files, actor, path, class) ||
        classify(files, actor, event_text(event, 1), class))
        return add_file(files, &event->file.id, class->path);
    if (file)
        return NULL;

    file = add_through_link(files, actor, event, directory, class);
    if (!file && !catalogue_is_pointed_at(files->catalogue, path))
        actor->shared->sensor->interest->ignore_file(actor->shared->sensor, &event->file.id);
    return file;
}

static void emit_access(const struct actor *actor, const struct event *event,
                        const struct file_class *class, const struct tracked_file *file)
{
    _cleanup_free_ char *origin = xformat("file:%s", class->path);
    struct fact fact = {.type = event->type == EVENT_OPEN ? FACT_OPEN : FACT_READ};
    fact.read = (struct read_fact){
        .source = FROM_FILE,
        .kind = class->kind->kind,
        .origin = safe_name(actor->shared, origin),
        .channel = event->file.error ? 0 : channel_number(&event->file.id),
        .error = event->file.error,
    };
    if (file)
        fact.read.credentials = (fingerprint_list)LIST_OF(&file->credentials);
    emit(actor, &fact);
}

void files_on_open(struct files *files, const struct actor *actor, const struct event *event,
                   const char *directory)
{
    struct file_class class;
    /* An open that failed has no file, only the path that was tried. */
    _cleanup_free_ char *tried =
        event->file.error ? passed_path(actor, directory, event_text(event, 0)) : NULL;
    if (tried ? classify(files, actor, tried, &class)
              : !!find_file(files, actor, event, directory, &class))
        emit_access(actor, event, &class, NULL);
}

static void learn_read(struct files *files, const struct actor *actor,
                       const struct file_class *class, struct tracked_file *file,
                       const struct event *event)
{
    const char *data = event_data(event);
    bool whole = !event->file.offset && event->data_size >= event->file.size;
    _cleanup_close_ int fd = whole || event->flags & EVENT_REMOTE_FS
                                 ? -1
                                 : sensor_open_file(actor->shared->sensor, (pid_t)event->pid,
                                                    event_text(event, 0), &event->file.id);
    if (fd >= 0)
        learn_fd(files, actor, class, file, fd);
    else if (!whole && !event->data_size && file->epoch == actor->sandbox->epoch)
        return;
    else if (is_new_version(actor, file, keyed_hash(data, event->data_size)))
        learn_text(files, actor, class, file, data, event->data_size, whole);
}

void files_on_read(struct files *files, const struct actor *actor, const struct event *event,
                   uint64_t program)
{
    struct file_class class;
    struct tracked_file *file = find_file(files, actor, event, NULL, &class);
    if (!file)
        return;
    bool goes_on = event->file.offset && file->reader == program;
    if (goes_on && !(event->flags & EVENT_REMOTE_FS))
        return;
    file->reader = program;
    learn_read(files, actor, &class, file, event);
    emit_access(actor, event, &class, file);
}

/*
 * A process can name or rename a file that it may not read. credtrace must not read that file on
 * its behalf, so it reads only files that the actor's user owns.
 */
static void add_if_owned(struct files *files, const struct actor *actor,
                         const struct file_class *class, const char *path)
{
    _cleanup_close_ int fd = untrusted_open_path((pid_t)actor->id.pid, path);
    struct stat status;
    if (fd >= 0 && !fstat(fd, &status) && status.st_uid == actor->uid && status.st_mode & S_IRUSR)
        files_add(files, actor, class, fd);
}

void files_on_link(struct files *files, const struct actor *actor, const struct event *event,
                   const char *directory)
{
    _cleanup_free_ char *from = passed_path(actor, directory, event_text(event, 0));
    _cleanup_free_ char *to = passed_path(actor, directory, event_text(event, 1));
    struct file_class class;
    if (classify(files, actor, to, &class) || classify(files, actor, from, &class))
        add_if_owned(files, actor, &class, to);
}

void files_follow_variable(struct files *files, const struct actor *actor, const char *name,
                           const char *value, const char *directory)
{
    _cleanup_(strings_free) struct strings paths = {0};
    catalogue_follow_variable(files->catalogue, actor->sandbox, name, value, directory, &paths);
    /* The program may have read these files already, before the sensor knew to report that. */
    array_each(path, &paths) {
        struct file_class class;
        if (actor->shared->is_watching && classify(files, actor, *path, &class))
            add_if_owned(files, actor, &class, *path);
    }
}
