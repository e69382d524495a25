#include "observe/files/recent_files.h"

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "system/untrusted.h"

#define READS_MAX 2048
#define COMMANDS_MAX 256
#define COMMAND_BYTES 2048
#define FILE_SIZE_MAX ((size_t)4 << 20)
/* What stands between a path and the rest of an argument, as in "f=@a.txt;type=x" or a script. */
#define SEPARATORS "\t\n=@<>|&;,:()`'\"$"

/*
 * No event is handled during a search, so searches may read this much at once, and after that only
 * at a fixed rate.
 */
#define SEARCH_BURST ((size_t)64 << 20)
#define NANOSECONDS_PER_BYTE 16
#define COST_OF_OPENING ((size_t)4 << 10)

/* A read of a file, or a command that may name files. */
struct file_mention {
    struct file_user user;
    char *path;  /* of the file, or the command's directory */
    char *words; /* a command's executable and arguments, a line each; NULL for a read */
    struct channel_id id;
};

/* Two rings, so that a script that loads many modules pushes out no command. */
struct recent_files {
    struct sensor *sensor;
    struct file_mention reads[READS_MAX], commands[COMMANDS_MAX];
    size_t read_count, command_count;
    uint64_t spent_until;
};

struct recent_search {
    struct recent_files *files;
    struct table *visited; /* inodes */
    size_t allowance;
    recent_file_visitor *visit;
    void *context;
};

struct recent_files *recent_files_new(struct sensor *sensor)
{
    struct recent_files *files = xalloc(sizeof(*files));
    files->sensor = sensor;
    return files;
}

static void replace(struct file_mention *slot, struct file_mention entry)
{
    free(slot->path);
    free(slot->words);
    *slot = entry;
}

void recent_files_free(struct recent_files **files)
{
    for (size_t i = 0; *files && i < READS_MAX; i++) {
        replace(&(*files)->reads[i], (struct file_mention){0});
        replace(&(*files)->commands[i % COMMANDS_MAX], (struct file_mention){0});
    }
    free_pointer(files);
}

void recent_files_add_read(struct recent_files *files, struct file_user user, const char *path,
                           const struct channel_id *id)
{
    replace(&files->reads[files->read_count++ % READS_MAX],
            (struct file_mention){user, xstrdup(path), NULL, *id});
}

void recent_files_add_command(struct recent_files *files, struct file_user user,
                              const struct exec_fact *exec)
{
    _cleanup_(buffer_free) struct buffer words = {0};
    buffer_add_text(&words, exec->executable ?: "");
    for (size_t i = 1; i < exec->args.count && words.len < COMMAND_BYTES; i++) {
        buffer_add_char(&words, '\n');
        buffer_add(&words, exec->args.items[i], strnlen(exec->args.items[i], COMMAND_BYTES));
    }
    replace(&files->commands[files->command_count++ % COMMANDS_MAX],
            (struct file_mention){.user = user,
                                  .path = xstrdup(exec->directory ?: "/"),
                                  .words = xstrdup(buffer_text(&words))});
}

static bool spend(struct recent_search *search, size_t cost)
{
    search->allowance -= MIN(cost, search->allowance);
    return search->allowance;
}

/* The kernel's own files have no size, and some of them wait or change when they are read. */
static bool visit_file(struct recent_search *search, const char *path, int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) || !status.st_size || (size_t)status.st_size > FILE_SIZE_MAX)
        return false;
    uint64_t inode[] = {status.st_dev, status.st_ino};
    if (table_peek(search->visited, KEY(inode)) || !spend(search, status.st_size))
        return false;
    table_put(search->visited, KEY(inode), search);

    _cleanup_(buffer_free) struct buffer text = {0};
    if (buffer_read_fd(&text, fd, FILE_SIZE_MAX))
        return false;
    struct recent_file file = {path, buffer_text(&text), text.len,
                               status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec};
    return search->visit(&file, search->context);
}

static bool visit_read(struct recent_search *search, const struct file_mention *read)
{
    _cleanup_close_ int fd =
        sensor_open_file(search->files->sensor, read->user.pid, read->path, &read->id);
    return visit_file(search, read->path, fd);
}

/* A command can name a file that it may not read, and credtrace must not read it on its behalf. */
static bool visit_named(struct recent_search *search, const struct file_mention *command,
                        const char *word)
{
    _cleanup_free_ char *joined = xformat("%s/%s", *word == '/' ? "" : command->path,
                                          word + (text_starts_with(word, "./") ? 2 : *word == '/'));
    if (text_starts_with(joined, "/sys/") || text_starts_with(joined, "/proc/"))
        return false;
    _cleanup_close_ int path_fd = untrusted_open_path(command->user.pid, joined);
    struct stat status;
    if (path_fd < 0 || fstat(path_fd, &status) ||
        (command->user.uid && status.st_uid != command->user.uid && !(status.st_mode & S_IROTH)))
        return false;
    _cleanup_close_ int fd = untrusted_reopen(path_fd);
    return visit_file(search, joined, fd);
}

/*
 * The first pass splits the command at spaces too. The second, with_spaces, tries only the words
 * that hold one.
 */
static bool visit_words(struct recent_search *search, const struct file_mention *command,
                        bool with_spaces)
{
    _cleanup_free_ char *words = xstrdup(command->words);
    const char *separators = with_spaces ? SEPARATORS : SEPARATORS " ";
    for (char *rest = words, *word; (word = strsep(&rest, separators));) {
        if (*word && *word != '-' && (!with_spaces || strchr(word, ' ')) &&
            spend(search, COST_OF_OPENING) && visit_named(search, command, word))
            return true;
    }
    return false;
}

static bool visit_command(struct recent_search *search, const struct file_mention *command)
{
    return visit_words(search, command, false) || visit_words(search, command, true);
}

static bool visit_ring(struct recent_search *search, uint64_t sandbox,
                       const struct file_mention *ring, size_t size, size_t count)
{
    for (size_t age = 1; age <= MIN(size, count); age++) {
        const struct file_mention *entry = &ring[(count - age) % size];
        if (entry->user.sandbox == sandbox && spend(search, COST_OF_OPENING) &&
            (entry->words ? visit_command(search, entry) : visit_read(search, entry)))
            return true;
    }
    return false;
}

void recent_files_search(struct recent_files *files, uint64_t sandbox, uint64_t now,
                         recent_file_visitor *visit, void *context)
{
    files->spent_until = MAX(files->spent_until, now);
    size_t owed = (files->spent_until - now) / NANOSECONDS_PER_BYTE;
    size_t allowance = SEARCH_BURST - MIN(owed, SEARCH_BURST);

    _cleanup_(table_free) struct table *visited = table_new(SIZE_MAX, NULL);
    struct recent_search search = {files, visited, allowance, visit, context};
    if (!visit_ring(&search, sandbox, files->reads, READS_MAX, files->read_count))
        visit_ring(&search, sandbox, files->commands, COMMANDS_MAX, files->command_count);
    files->spent_until += (allowance - search.allowance) * NANOSECONDS_PER_BYTE;
}
