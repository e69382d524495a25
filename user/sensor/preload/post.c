#include "sensor/preload/post.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "preload/core/variables.h"
#include "sensor/preload/parts.h"

#define DIRECTORY_PREFIX "/credtrace-preload-"
#define DIRECTORY_NAME DIRECTORY_PREFIX "XXXXXX"
#define BOARD_PREFIX "board-"
#define BOX_NAME "/box0"
#define BELL_NAME "/bell"
#define CLOCK_SLACK (2 * SECOND)
#define STALE_AGE 60 /* seconds. A younger directory may be about to get its socket */

static struct sockaddr_un address_in(const char *directory, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "%s%s", directory, name);
    return address;
}

static struct sockaddr_un box_in(const char *directory, unsigned box)
{
    struct sockaddr_un address = address_in(directory, BOX_NAME);
    choose_box(&address, box);
    return address;
}

/* Once the board has gone. It stays if it holds a copy of the library. */
static void remove_directory(const char *directory)
{
    for (unsigned i = 0; i < BOXES; i++) {
        struct sockaddr_un box = box_in(directory, i);
        unlink(box.sun_path);
    }
    struct sockaddr_un bell = address_in(directory, BELL_NAME);
    unlink(bell.sun_path);
    rmdir(directory);
}

/* One of our own, whose collector was killed. */
static bool is_stale(const char *directory)
{
    struct stat status;
    if (lstat(directory, &status) || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        time(NULL) - status.st_mtime < STALE_AGE)
        return false;
    struct sockaddr_un address = address_in(directory, BELL_NAME);
    _cleanup_close_ int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return !lstat(address.sun_path, &status) && S_ISSOCK(status.st_mode) &&
           connect(probe, (const struct sockaddr *)&address, sizeof(address)) &&
           errno == ECONNREFUSED;
}

/* A copy of the library stays: processes of that run may still be loading it. */
static void remove_stale(const char *parent)
{
    _cleanup_free_ char *pattern = xformat("%s" DIRECTORY_PREFIX "*/" BOARD_PREFIX "*", parent);
    _cleanup_(globfree) glob_t boards = {0};
    glob(pattern, GLOB_NOSORT, NULL, &boards);
    for (size_t i = 0; i < boards.gl_pathc; i++) {
        _cleanup_free_ char *copy = xstrdup(boards.gl_pathv[i]);
        const char *directory = dirname(copy);
        if (!is_stale(directory))
            continue;
        unlink(boards.gl_pathv[i]);
        remove_directory(directory);
    }
}

static bool make_directory_in(struct post *post, const char *parent, bool for_code)
{
    struct statvfs status;
    if (!parent || *parent != '/' || statvfs(parent, &status) ||
        strlen(parent) + sizeof(DIRECTORY_NAME BOX_NAME) > sizeof(struct sockaddr_un){0}.sun_path ||
        (for_code && (status.f_flag & ST_NOEXEC || !fits_in_ld_preload(parent))))
        return false;
    remove_stale(parent);
    _cleanup_free_ char *directory = xformat("%s" DIRECTORY_NAME, parent);
    if (mkdtemp(directory))
        post->directory = take_ptr(directory);
    return post->directory;
}

/* Memory comes first: every watched process writes to the board. */
static bool make_directory(struct post *post, bool for_code)
{
    const char *parents[] = {"/dev/shm", getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp",
                             "/var/tmp"};
    for (size_t i = 0; i < ARRAY_SIZE(parents); i++) {
        if (make_directory_in(post, parents[i], for_code))
            return true;
    }
    return false;
}

static int open_socket(int *fd, struct sockaddr_un address)
{
    *fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) ||
        bind(*fd, (const struct sockaddr *)&address, sizeof(address)) ||
        chmod(address.sun_path, 0666))
        return log_errno(errno, "cannot make the socket %s", address.sun_path);
    return 0;
}

/* Its name is known only inside the watch, and only from it can a sender learn the token. */
static int open_board(struct post *post)
{
    u64 chance[2];
    if (getrandom(chance, sizeof(chance), 0) != sizeof(chance))
        return log_errno(errno, "cannot get random bytes");
    post->board_path =
        xformat("%s/" BOARD_PREFIX "%016" PRIx64, post->directory, (uint64_t)chance[0]);

    _cleanup_free_ struct board *board = xalloc(sizeof(*board));
    board->token = post->token = chance[1];
    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    board->pid_namespace = namespace.st_ino;
    board->began = clock_read(CLOCK_REALTIME) - CLOCK_SLACK;
    snprintf(board->socket, sizeof(board->socket), "%s" BOX_NAME, post->directory);
    snprintf(board->bell, sizeof(board->bell), "%s" BELL_NAME, post->directory);
    memcpy(board->library, post->library, strnlen(post->library, PATH_MAX - 1));
    memcpy(board->launcher, post->launcher, strnlen(post->launcher, PATH_MAX - 1));

    /* Written out in full: a hole that cannot be filled later would be a SIGBUS. */
    post->board = open(post->board_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    errno = post->board < 0 ? errno : ENOSPC;
    if (post->board < 0 || write(post->board, board, sizeof(*board)) != sizeof(*board) ||
        fchmod(post->board, 0666))
        return log_errno(errno, "cannot write to %s", post->directory);
    return 0;
}

int post_open(struct post *post)
{
    *post = (struct post){.boxes = {[0 ... BOXES - 1] = -1}, .bell = -1, .board = -1};
    int err = parts_find(&post->library, &post->launcher);
    if (err)
        return err;

    /* Only root's command can become another user, who must find all of this too. */
    bool shared = geteuid() == 0;
    bool loadable = fits_in_ld_preload(post->library);
    if (!loadable || (shared && !is_open_to_all(post->library)))
        post->copied = make_directory(post, true);
    if (!loadable && !post->copied)
        return log_error(EINVAL,
                         "LD_PRELOAD cannot name %s, and there is nowhere to copy it: set "
                         "TMPDIR to a directory that allows programs",
                         post->library);
    if (!post->copied && !make_directory(post, false))
        return log_error(EACCES, "cannot make a directory for the preload sensor in /dev/shm or "
                                 "/tmp: set TMPDIR to a short, writable path");
    if (shared && chmod(post->directory, 0711))
        return log_errno(errno, "cannot share %s", post->directory);

    if (post->copied)
        err = part_copy(&post->library, post->directory)
                  ?: part_copy(&post->launcher, post->directory);
    for (unsigned i = 0; !err && i < BOXES; i++)
        err = open_socket(&post->boxes[i], box_in(post->directory, i));
    if (!err)
        err = open_socket(&post->bell, address_in(post->directory, BELL_NAME));
    return err ?: open_board(post);
}

static void discard(const struct post *post, char **path, bool keep)
{
    if (*path && !keep && post->directory && text_starts_with(*path, post->directory))
        unlink(*path);
    free_pointer(path);
}

void post_close(struct post *post, bool in_use)
{
    if (post->board >= 0)
        board_write_word(post, offsetof(struct board, closed), true);
    close_fd(&post->board);
    for (unsigned i = 0; i < BOXES; i++)
        close_fd(&post->boxes[i]);
    close_fd(&post->bell);
    discard(post, &post->board_path, false);
    discard(post, &post->library, in_use);
    discard(post, &post->launcher, in_use);
    if (post->directory)
        remove_directory(post->directory);
    free(post->directory);
}

/* separator joins the value to an old one. Without it the old one is replaced. */
static void set_variable(struct strings *environment, const char *name, const char *separator,
                         const char *value)
{
    char **found = NULL;
    array_each(entry, environment) {
        if (variable_value(*entry, name))
            found = entry;
    }
    if (!found)
        found = array_push(environment);
    char *old = *found;
    *found =
        old && separator ? xformat("%s%s%s", old, separator, value) : xformat("%s=%s", name, value);
    free(old);
}

void post_announce(const struct post *post, struct strings *environment)
{
    /* Last, so that it sees what the user's own libraries pass on to libc. */
    set_variable(environment, PRELOAD_VARIABLE, ":", post->library);
    set_variable(environment, BOARD_VARIABLE, NULL, post->board_path);
}

void board_write(const struct post *post, size_t offset, const void *bytes, size_t len)
{
    if (pwrite(post->board, bytes, len, offset) < 0)
        log_line(LOG_LEVEL_DEBUG, errno, "cannot write to the preload sensor's board");
}

void board_read(const struct post *post, size_t offset, void *bytes, size_t len)
{
    if (pread(post->board, bytes, len, offset) != (ssize_t)len)
        memset(bytes, 0, len);
}

u32 board_read_word(const struct post *post, size_t offset)
{
    u32 word;
    board_read(post, offset, &word, sizeof(word));
    return word;
}

void board_write_word(const struct post *post, size_t offset, u32 word)
{
    board_write(post, offset, &word, sizeof(word));
}

void board_add_interest(const struct post *post, enum key_type type, const void *bytes, size_t len)
{
    u64 key = key_of(type, bytes, len);
    for (unsigned i = 0; i < 2; i++)
        board_write(post, offsetof(struct board, interest) + interest_slot(key, i), "\1", 1);
}
