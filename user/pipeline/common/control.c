#include "pipeline/common/control.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"
#include "base/slice.h"
#include "base/text.h"

#define TEMPORARY_SUFFIX ".new"
#define ABSTRACT_PREFIX "@credtrace-control-"
#define SOCKET_TABLE_MAX ((size_t)64 << 20)
#define REQUEST_MAX 65536
#define REPLY_MAX ((size_t)64 << 20)
/*
 * A request must come quickly, because the analyser handles no events while it reads one. A reply
 * may be slow, because `stop` waits for the whole watch to finish.
 */
#define REQUEST_TIMEOUT ((struct timeval){.tv_usec = 200000})
#define REPLY_TIMEOUT ((struct timeval){.tv_sec = 60})

/* Returns a socket on which attach, which is bind() or connect(), succeeded, or -errno. */
static int open_socket(const char *path, int flags, __typeof__(connect) *attach)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof(address.sun_path))
        return -ENAMETOOLONG;
    memcpy(address.sun_path, path, strlen(path));
    socklen_t len = sizeof(address);
    if (text_starts_with(path, ABSTRACT_PREFIX)) {
        address.sun_path[0] = '\0';
        len = offsetof(struct sockaddr_un, sun_path) + strlen(path);
    }
    _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (fd < 0 || attach(fd, (struct sockaddr *)&address, len))
        return -errno;
    return take_fd(fd);
}

static bool peer_is_trusted(int fd, uid_t user)
{
    struct ucred peer;
    socklen_t len = sizeof(peer);
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) == 0 &&
           (peer.uid == 0 || peer.uid == user);
}

static void set_timeout(int fd, struct timeval timeout)
{
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}

int control_send(int connection, const cJSON *message)
{
    _cleanup_free_ char *text = cJSON_PrintUnformatted(message);
    for (size_t at = 0, len = strlen(text); at < len;) {
        ssize_t sent = send(connection, text + at, len - at, MSG_NOSIGNAL);
        if (sent < 0)
            return -errno;
        at += sent;
    }
    return shutdown(connection, SHUT_WR) ? -errno : 0;
}

static int receive_message(int fd, size_t limit, cJSON **message)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    int err = buffer_read_fd(&text, fd, limit);
    return err ?: text.len ? json_parse(message, text.data, text.len, NULL) : -ECONNRESET;
}

static int list_sockets(const char *directory, struct strings *paths)
{
    DIR *entries = opendir(directory);
    if (!entries)
        return errno == ENOENT ? 0 : -errno;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (text_ends_with(entry->d_name, ".sock") && entry->d_type == DT_SOCK)
            *array_push(paths) = xformat("%s/%s", directory, entry->d_name);
    }
    closedir(entries);
    return 0;
}

static void remove_dead_sockets(const char *directory)
{
    _cleanup_(strings_free) struct strings paths = {0};
    list_sockets(directory, &paths);
    array_each(path, &paths) {
        _cleanup_close_ int fd = open_socket(*path, SOCK_NONBLOCK, connect);
        if (fd == -ECONNREFUSED)
            unlink(*path);
    }
}

int control_new(struct control **out, const char *directory, const char *id)
{
    if (mkdir(directory, 0700) && errno != EEXIST)
        return -errno;
    remove_dead_sockets(directory);

    /*
     * The socket gets its final name only once it listens. Before that it refuses connections, so
     * another watch would remove it as dead.
     */
    _cleanup_free_ char *temporary = xformat("%s/%s" TEMPORARY_SUFFIX, directory, id);
    _cleanup_free_ char *path = xformat("%s/%s.sock", directory, id);
    _cleanup_close_ int fd = open_socket(temporary, SOCK_NONBLOCK, bind);
    if (fd < 0)
        return fd;
    if (chmod(temporary, 0600) || listen(fd, SOMAXCONN) || rename(temporary, path)) {
        int err = -errno;
        unlink(temporary);
        return err;
    }
    *out = xalloc(sizeof(**out));
    **out = (struct control){take_fd(fd), .stopper = -1, take_ptr(path), geteuid()};
    return 0;
}

int control_new_abstract(struct control **out, const char *id)
{
    _cleanup_free_ char *name = xformat(ABSTRACT_PREFIX "%s", id);
    _cleanup_close_ int fd = open_socket(name, SOCK_NONBLOCK, bind);
    if (fd < 0)
        return fd;
    if (listen(fd, SOMAXCONN))
        return -errno;
    *out = xalloc(sizeof(**out));
    **out = (struct control){take_fd(fd), .stopper = -1, .owner = geteuid()};
    return 0;
}

bool control_is_bound_at(const char *directory, const char *name)
{
    _cleanup_free_ char *expected = xformat("%s/%s", directory, path_basename(name));
    return text_equal(name, expected) && text_ends_with(name, TEMPORARY_SUFFIX);
}

void control_free(struct control **control)
{
    struct control *taken = take_ptr(*control);
    if (!taken)
        return;
    if (taken->path)
        unlink(taken->path);
    close_fd(&taken->fd);
    close_fd(&taken->stopper);
    free(taken->path);
    free(taken);
}

int control_accept(struct control *control, cJSON **request)
{
    _cleanup_close_ int fd = accept4(control->fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (!peer_is_trusted(fd, control->owner))
        return -EPERM;
    set_timeout(fd, REQUEST_TIMEOUT);
    return receive_message(fd, REQUEST_MAX, request) ?: take_fd(fd);
}

void control_answer_stop(struct control *control, int stopper, const cJSON *reply)
{
    unlink(control->path);
    set_timeout(stopper, REPLY_TIMEOUT);
    control_send(stopper, reply);
}

int control_list(const char *directory, struct strings *paths)
{
    int err = list_sockets(directory, paths);
    if (err == -EACCES && geteuid())
        return 0;
    return err ? log_errno(err, "cannot look for watches in %s", directory) : 0;
}

void control_list_abstract(struct strings *paths)
{
    _cleanup_(buffer_free) struct buffer table = {0};
    buffer_read_file(&table, "/proc/net/unix", SOCKET_TABLE_MAX);
    for (struct slice rest = slice_of_buffer(&table); rest.len;) {
        struct slice line = slice_cut(&rest, '\n');
        const char *name = slice_find(line, ABSTRACT_PREFIX);
        _cleanup_free_ char *path = name ? xmemdup(name, slice_end(line) - name) : NULL;
        if (path)
            strings_add_once(paths, path);
    }
}

cJSON *control_request_new(const char *ask, const char *sandbox)
{
    cJSON *request = cJSON_CreateObject();
    cJSON_AddStringToObject(request, "ask", ask);
    if (sandbox)
        cJSON_AddStringToObject(request, "sandbox", sandbox);
    return request;
}

static int exchange(const char *path, bool with_any_user, const cJSON *request, cJSON **reply)
{
    _cleanup_close_ int fd = open_socket(path, 0, connect);
    if (fd < 0)
        return fd == -ENOENT ? -ECONNREFUSED : fd;
    if (!with_any_user && !peer_is_trusted(fd, geteuid()))
        return -EPERM;
    set_timeout(fd, REPLY_TIMEOUT);
    int err = control_send(fd, request) ?: receive_message(fd, REPLY_MAX, reply);
    return err == -EAGAIN ? -ETIMEDOUT : err;
}

int control_ask(const char *path, const char *ask, const char *sandbox, cJSON **reply)
{
    _cleanup_(json_free) cJSON *request = control_request_new(ask, sandbox);
    return exchange(path, !geteuid() && text_starts_with(path, ABSTRACT_PREFIX), request, reply);
}

int control_ask_anyone(const char *path, const cJSON *request, cJSON **reply)
{
    return exchange(path, true, request, reply);
}
