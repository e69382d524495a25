#include "sensor/preload/runtime_dir.h"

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
#define CONTROL_PREFIX "control-"
#define SHARD_NAME "/msg0"
#define WAKEUP_NAME "/wake"
#define CLOCK_SLACK (2 * SECOND)
#define STALE_AGE 60 /* seconds. A younger directory may be about to get its socket */

static struct sockaddr_un address_in(const char *directory, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "%s%s", directory, name);
    return address;
}

static struct sockaddr_un shard_in(const char *directory, unsigned shard)
{
    struct sockaddr_un address = address_in(directory, SHARD_NAME);
    choose_shard(&address, shard);
    return address;
}

/* Call it after removing the control block. A directory with a copy of the library stays. */
static void remove_directory(const char *directory)
{
    for (unsigned i = 0; i < SHARDS; i++) {
        struct sockaddr_un shard = shard_in(directory, i);
        unlink(shard.sun_path);
    }
    struct sockaddr_un wakeup = address_in(directory, WAKEUP_NAME);
    unlink(wakeup.sun_path);
    rmdir(directory);
}

/* Whether this user's directory was left behind by a collector that was killed. */
static bool is_stale(const char *directory)
{
    struct stat status;
    if (lstat(directory, &status) || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        time(NULL) - status.st_mtime < STALE_AGE)
        return false;
    struct sockaddr_un address = address_in(directory, WAKEUP_NAME);
    _cleanup_close_ int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return !lstat(address.sun_path, &status) && S_ISSOCK(status.st_mode) &&
           connect(probe, (const struct sockaddr *)&address, sizeof(address)) &&
           errno == ECONNREFUSED;
}

/* A copy of the library stays: processes of that run may still be loading it. */
static void remove_stale(const char *parent)
{
    _cleanup_free_ char *pattern = xformat("%s" DIRECTORY_PREFIX "*/" CONTROL_PREFIX "*", parent);
    _cleanup_(globfree) glob_t controls = {0};
    glob(pattern, GLOB_NOSORT, NULL, &controls);
    for (size_t i = 0; i < controls.gl_pathc; i++) {
        _cleanup_free_ char *copy = xstrdup(controls.gl_pathv[i]);
        const char *directory = dirname(copy);
        if (!is_stale(directory))
            continue;
        unlink(controls.gl_pathv[i]);
        remove_directory(directory);
    }
}

static bool make_directory_in(struct runtime_dir *runtime, const char *parent, bool for_code)
{
    struct statvfs status;
    if (!parent || *parent != '/' || statvfs(parent, &status) ||
        strlen(parent) + sizeof(DIRECTORY_NAME SHARD_NAME) >
            sizeof(struct sockaddr_un){0}.sun_path ||
        (for_code && (status.f_flag & ST_NOEXEC || !fits_in_ld_preload(parent))))
        return false;
    remove_stale(parent);
    _cleanup_free_ char *directory = xformat("%s" DIRECTORY_NAME, parent);
    if (mkdtemp(directory))
        runtime->directory = take_ptr(directory);
    return runtime->directory;
}

/* A tmpfs is tried first, because every watched process writes to the control block. */
static bool make_directory(struct runtime_dir *runtime, bool for_code)
{
    const char *parents[] = {"/dev/shm", getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp",
                             "/var/tmp"};
    for (size_t i = 0; i < ARRAY_SIZE(parents); i++) {
        if (make_directory_in(runtime, parents[i], for_code))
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

/* The control block has a random name, so only watched processes can find it and read the token. */
static int open_control_block(struct runtime_dir *runtime)
{
    u64 random_words[2];
    if (getrandom(random_words, sizeof(random_words), 0) != sizeof(random_words))
        return log_errno(errno, "cannot get random bytes");
    runtime->control_path =
        xformat("%s/" CONTROL_PREFIX "%016" PRIx64, runtime->directory, (uint64_t)random_words[0]);

    _cleanup_free_ struct control_block *control = xalloc(sizeof(*control));
    control->token = runtime->token = random_words[1];
    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    control->pid_namespace = namespace.st_ino;
    control->began = clock_read(CLOCK_REALTIME) - CLOCK_SLACK;
    snprintf(control->socket, sizeof(control->socket), "%s" SHARD_NAME, runtime->directory);
    snprintf(control->wakeup, sizeof(control->wakeup), "%s" WAKEUP_NAME, runtime->directory);
    memcpy(control->library, runtime->library, strnlen(runtime->library, PATH_MAX - 1));
    memcpy(control->launcher, runtime->launcher, strnlen(runtime->launcher, PATH_MAX - 1));

    /* The file gets no holes. On a full filesystem, a write to a mapped hole would raise SIGBUS. */
    runtime->control = open(runtime->control_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    errno = runtime->control < 0 ? errno : ENOSPC;
    if (runtime->control < 0 ||
        write(runtime->control, control, sizeof(*control)) != sizeof(*control) ||
        fchmod(runtime->control, 0666))
        return log_errno(errno, "cannot write to %s", runtime->directory);
    return 0;
}

int runtime_dir_open(struct runtime_dir *runtime)
{
    *runtime =
        (struct runtime_dir){.shards = {[0 ... SHARDS - 1] = -1}, .wakeup = -1, .control = -1};
    int err = parts_find(&runtime->library, &runtime->launcher);
    if (err)
        return err;

    /* Only root's command can become another user, who must find all of this too. */
    bool shared = geteuid() == 0;
    bool loadable = fits_in_ld_preload(runtime->library);
    if (!loadable || (shared && !is_open_to_all(runtime->library)))
        runtime->copied = make_directory(runtime, true);
    if (!loadable && !runtime->copied)
        return log_error(EINVAL,
                         "LD_PRELOAD cannot name %s, and there is nowhere to copy it: set "
                         "TMPDIR to a directory that allows programs",
                         runtime->library);
    if (!runtime->copied && !make_directory(runtime, false))
        return log_error(EACCES, "cannot make a directory for the preload sensor in /dev/shm or "
                                 "/tmp: set TMPDIR to a short, writable path");
    if (shared && chmod(runtime->directory, 0711))
        return log_errno(errno, "cannot share %s", runtime->directory);

    if (runtime->copied)
        err = part_copy(&runtime->library, runtime->directory)
                  ?: part_copy(&runtime->launcher, runtime->directory);
    for (unsigned i = 0; !err && i < SHARDS; i++)
        err = open_socket(&runtime->shards[i], shard_in(runtime->directory, i));
    if (!err)
        err = open_socket(&runtime->wakeup, address_in(runtime->directory, WAKEUP_NAME));
    return err ?: open_control_block(runtime);
}

static void discard(const struct runtime_dir *runtime, char **path, bool keep)
{
    if (*path && !keep && runtime->directory && text_starts_with(*path, runtime->directory))
        unlink(*path);
    free_pointer(path);
}

void runtime_dir_close(struct runtime_dir *runtime, bool in_use)
{
    if (runtime->control >= 0)
        control_write_word(runtime, offsetof(struct control_block, closed), true);
    close_fd(&runtime->control);
    for (unsigned i = 0; i < SHARDS; i++)
        close_fd(&runtime->shards[i]);
    close_fd(&runtime->wakeup);
    discard(runtime, &runtime->control_path, false);
    discard(runtime, &runtime->library, in_use);
    discard(runtime, &runtime->launcher, in_use);
    if (runtime->directory)
        remove_directory(runtime->directory);
    free(runtime->directory);
}

/* With a separator, the value is appended to an old one. With NULL, it replaces the old one. */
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

void runtime_dir_export(const struct runtime_dir *runtime, struct strings *environment)
{
    /* The library comes last, so that it sees what the user's own libraries pass on to libc. */
    set_variable(environment, PRELOAD_VARIABLE, ":", runtime->library);
    set_variable(environment, CONTROL_VARIABLE, NULL, runtime->control_path);
}

void control_write(const struct runtime_dir *runtime, size_t offset, const void *bytes, size_t len)
{
    if (pwrite(runtime->control, bytes, len, offset) < 0)
        log_line(LOG_LEVEL_DEBUG, errno, "cannot write to the preload sensor's control");
}

void control_read(const struct runtime_dir *runtime, size_t offset, void *bytes, size_t len)
{
    if (pread(runtime->control, bytes, len, offset) != (ssize_t)len)
        memset(bytes, 0, len);
}

u32 control_read_word(const struct runtime_dir *runtime, size_t offset)
{
    u32 word;
    control_read(runtime, offset, &word, sizeof(word));
    return word;
}

void control_write_word(const struct runtime_dir *runtime, size_t offset, u32 word)
{
    control_write(runtime, offset, &word, sizeof(word));
}

void control_add_interest(const struct runtime_dir *runtime, enum key_type type, const void *bytes,
                          size_t len)
{
    u64 key = key_of(type, bytes, len);
    for (unsigned i = 0; i < 2; i++)
        control_write(runtime, offsetof(struct control_block, interest) + interest_slot(key, i),
                      "\1", 1);
}
