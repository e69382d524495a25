#include "broker/lease/journal.h"

#include <unistd.h>

#include "base/log.h"

#define JOURNAL_VERSION 1
#define HEADER_SIZE 64
#define JOURNAL_MAX ((size_t)1 << 30)
#define GROWTH_MIN ((off_t)1 << 20)

struct journal_file {
    char *path;
    struct buffer text;
    uint64_t generation; /* 0 if it is empty, or its rewrite was cut short */
};

static void journal_file_free(struct journal_file *file)
{
    free(file->path);
    buffer_free(&file->text);
}

static int read_file(struct journal_file *file, int fd, const char *directory, unsigned index)
{
    static const char *const names[] = JOURNAL_FILES;
    file->path = xformat("%s/%s", directory, names[index]);
    int err = buffer_read_fd(&file->text, fd, JOURNAL_MAX);
    if (err)
        return log_errno(err, "cannot read %s", file->path);
    if (!*buffer_text(&file->text))
        return 0;
    _cleanup_(json_free) cJSON *header = NULL;
    json_parse(&header, file->text.data, strcspn(file->text.data, "\n"), NULL);
    uint64_t version = json_get_number(header, "version");
    file->generation = json_get_number(header, "generation");
    if (version > JOURNAL_VERSION)
        return log_error(EINVAL,
                         "%s is version %ju, and this credtrace reads version %d: upgrade it",
                         file->path, (uintmax_t)version, JOURNAL_VERSION);
    return version && file->generation
               ? 0
               : log_error(EINVAL, "%s:1: this is not the header of a journal of leases",
                           file->path);
}

/* A crash can leave the last line unfinished, or zeros where lines had yet to reach the disk. */
static int read_lines(const struct journal_file *file, journal_reader *read, void *context)
{
    struct slice rest = slice_of_buffer(&file->text);
    slice_take_line(&rest);
    for (size_t number = 2; rest.len; number++) {
        struct slice text = slice_take_line(&rest);
        if (text.data[text.len - 1] != '\n' || memchr(text.data, '\0', text.len)) {
            log_warning("%s:%zu: this line was never finished, and is left out; if a revocation "
                        "was under way, repeat it",
                        file->path, number);
            continue;
        }
        _cleanup_(json_free) cJSON *line = NULL;
        if (json_parse(&line, text.data, text.len, NULL) || !read(line, context))
            return log_error(EINVAL,
                             "%s:%zu: this line is damaged; it could be a revocation, so repair "
                             "it, or remove the file to end every lease",
                             file->path, number);
    }
    return 0;
}

int journal_open(struct journal *journal, const int files[2], const char *directory,
                 journal_reader *read, void *context)
{
    _cleanup_(journal_file_free) struct journal_file first = {0}, second = {0};
    int err =
        read_file(&first, files[0], directory, 0) ?: read_file(&second, files[1], directory, 1);
    if (err)
        return err;
    unsigned current = second.generation > first.generation;
    const struct journal_file *file = current ? &second : &first;
    *journal = (struct journal){{files[0], files[1]}, current, .generation = file->generation};
    return file->generation ? read_lines(file, read, context) : 0;
}

static int write_at(int fd, struct slice bytes, off_t offset)
{
    while (bytes.len) {
        ssize_t written = pwrite(fd, bytes.data, bytes.len, offset);
        if (written < 0)
            return -errno;
        offset += written;
        slice_take(&bytes, written);
    }
    return 0;
}

int journal_append(struct journal *journal, struct slice lines)
{
    int fd = journal->files[journal->current];
    int err = write_at(fd, lines, journal->size);
    if (err)
        return ftruncate(fd, journal->size) ? -errno : err;
    journal->size += (off_t)lines.len;
    journal->is_unsynced = true;
    return 0;
}

static int sync_file(int fd)
{
    return fdatasync(fd) ? -errno : 0;
}

int journal_sync(struct journal *journal)
{
    int err = journal->is_unsynced ? sync_file(journal->files[journal->current]) : 0;
    journal->is_unsynced = err;
    return err;
}

bool journal_is_overgrown(const struct journal *journal)
{
    return journal->size > 2 * journal->size_at_rewrite + GROWTH_MIN;
}

int journal_rewrite(struct journal *journal, struct slice lines)
{
    int old = journal->files[journal->current], next = journal->files[!journal->current];
    _cleanup_free_ char *fields = xformat("{\"version\":%d,\"generation\":%ju}", JOURNAL_VERSION,
                                          (uintmax_t)journal->generation + 1);
    _cleanup_free_ char *header = xformat("%-*s\n", HEADER_SIZE - 1, fields);
    int err = ftruncate(next, 0) ? -errno : write_at(next, lines, HEADER_SIZE);
    err = err ?: sync_file(next) ?: write_at(next, slice_of(header), 0) ?: sync_file(next);
    if (err)
        return ftruncate(next, 0) ? -errno : err;

    journal->current = !journal->current;
    journal->generation++;
    journal->size = journal->size_at_rewrite = (off_t)(HEADER_SIZE + lines.len);
    journal->is_unsynced = false;
    return ftruncate(old, 0) ? -errno : 0;
}
