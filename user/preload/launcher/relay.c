#include "preload/launcher/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>

#include "preload/core/descriptor.h"
#include "preload/core/libc.h"
#include "preload/core/order.h"
#include "preload/core/report.h"

#define STREAMS_MAX 2
#define TICK_MS 20

/* Standard output or standard error. If the two are the same file, they share one of these. */
struct relayed_stream {
    struct descriptor output;
    int to;       /* the real output */
    int from;     /* the relay's end */
    int stand_in; /* the program's end */
    bool terminal;
};

static void copy_window_size(const struct relayed_stream *stream)
{
    struct winsize size;
    if (stream->terminal && !ioctl(stream->to, TIOCGWINSZ, &size))
        ioctl(stream->from, TIOCSWINSZ, &size);
}

static bool open_terminal(struct relayed_stream *stream, struct termios *modes)
{
    stream->from = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (stream->from < 0)
        return false;
    const char *name = unlockpt(stream->from) ? NULL : ptsname(stream->from);
    stream->stand_in = name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (stream->stand_in < 0)
        return false;

    modes->c_oflag &= ~OPOST; /* the real terminal translates the output */
    tcsetattr(stream->stand_in, TCSANOW, modes);
    copy_window_size(stream);
    return true;
}

static bool open_stream(struct relayed_stream *stream)
{
    struct termios modes;
    stream->terminal = !tcgetattr(stream->to, &modes);
    if (stream->terminal)
        return open_terminal(stream, &modes);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return false;
    stream->from = ends[0];
    stream->stand_in = ends[1];
    return true;
}

static bool write_all(int fd, const char *bytes, size_t len)
{
    while (len) {
        ssize_t written = write(fd, bytes, len);
        if (written < 0 && errno != EAGAIN)
            return false;
        if (written < 0) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
            continue;
        }
        bytes += written;
        len -= written;
    }
    return true;
}

/* Returns false once either side has closed. */
static bool forward(const struct relayed_stream *stream)
{
    static char bytes[MESSAGE_DATA_MAX];
    ssize_t len = read(stream->from, bytes, sizeof(bytes));
    if (len <= 0)
        return false;

    struct preload_message message = {.type = MESSAGE_WRITE,
                                      .flags = MESSAGE_RELAYED,
                                      .length = len,
                                      .descriptor = stream->output};
    if (watching())
        report_bytes(&message, NULL, 0, (struct bytes){&(struct iovec){bytes, len}, 1, 0, len});
    return write_all(stream->to, bytes, len);
}

/*
 * If the relay kept the writing end of one of the program's pipes, its reader would never see EOF.
 */
static void close_others(const struct relayed_stream *streams, size_t count)
{
    int highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = MAX(highest, MAX(streams[i].from, streams[i].to));
    closefrom(highest + 1);

    for (int fd = 0; fd < highest; fd++) {
        bool needed = false;
        for (size_t i = 0; i < count; i++)
            needed |= fd == streams[i].from || fd == streams[i].to;
        if (!needed)
            close(fd);
    }
}

static void relay(const struct relayed_stream *streams, size_t count, pid_t program, s32 *slot)
{
    struct pollfd waiting[STREAMS_MAX];
    for (size_t i = 0; i < count; i++)
        waiting[i] = (struct pollfd){.fd = streams[i].from, .events = POLLIN};

    for (size_t open_streams = count; open_streams;) {
        /* The program has gone, and something that it started holds its output open. */
        bool orphaned = kill(program, 0) && errno == ESRCH;
        if (poll(waiting, count, TICK_MS) == 0 && orphaned)
            relay_release(slot, program);

        for (size_t i = 0; i < count; i++) {
            if (waiting[i].fd >= 0)
                copy_window_size(&streams[i]);
            if (waiting[i].revents && !forward(&streams[i])) {
                close(waiting[i].fd);
                close(streams[i].to);
                waiting[i].fd = -1;
                open_streams--;
            }
        }
    }
    relay_release(slot, program);
}

/* Forks twice, so that the program has no child that it did not start. */
static bool spawn_relay(const struct relayed_stream *streams, size_t count)
{
    pid_t program = getpid();
    s32 *slot = relay_claim(program);
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);

    /* A child that is cloned without an exit signal raises no SIGCHLD in the program. */
    pid_t child = sys(clone, 0L, NULL, NULL, NULL, 0L);
    if (child == 0) {
        pid_t grandchild = fork();
        if (grandchild == 0) {
            setpgid(0, 0); /* out of reach of a signal to the program's group */
            close_others(streams, count);
            relay(streams, count, program, slot);
        }
        _exit(grandchild < 0);
    }

    int status = 1;
    if (child > 0)
        waitpid(child, &status, __WCLONE);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (status)
        relay_release(slot, program);
    return !status;
}

void relay_start(void)
{
    /* In another PID namespace, the program may be process 1. Its exit would kill the relay. */
    if (!shares_pid_namespace())
        return;
    struct relayed_stream streams[STREAMS_MAX];
    const struct relayed_stream *stream_of_fd[STDERR_FILENO + 1] = {0};
    size_t count = 0;

    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct relayed_stream *stream = &streams[count];
        *stream = (struct relayed_stream){.to = fd};
        if (!describe_file(&stream->output, fd, "") || !is_output(&stream->output))
            continue;
        stream->output.kind = CHANNEL_OUTPUT;
        if (count && !memcmp(&stream->output.id, &streams[0].output.id, sizeof(stream->output.id)))
            stream_of_fd[fd] = &streams[0];
        else if (open_stream(stream))
            stream_of_fd[fd] = &streams[count++];
    }
    if (!count || !spawn_relay(streams, count))
        return;

    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        if (stream_of_fd[fd])
            dup2(stream_of_fd[fd]->stand_in, fd);
    }
}
