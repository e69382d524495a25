/*
 * Starts the output helper and sends it records. Under `run` and `monitor`, the supervisor starts
 * it and the analyser sends. In a replay, one process does both. The helper's own code is in
 * serve.c.
 */
#include "output/helper.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/host.h"
#include "base/log.h"
#include "output/helper/exporter.h"
#include "output/helper/link.h"
#include "output/helper/spool.h"
#include "privsep/ipc.h"
#include "system/listen.h"

/* At the end: the longest wait for the syslog server, whatever deadline the caller gives. */
#define FINISH_MAX (10 * SECOND)
/* The extra time that the helper gets after the deadline, to save its spool and exit. */
#define EXIT_GRACE (500 * MILLISECOND)

struct helper {
    struct worker worker;
    int fd; /* the sender's end of the socket for messages */
    struct link_status *status;
    struct buffer server;
    char *spool_directory;
    uint64_t reported;
    bool unreachable, gone;

    /*
     * What the helper's process is given at its start. These are kept afterwards only with
     * options.supervised, to start it again.
     */
    int messages, status_file, listener;
    struct spool *spool;
    struct ipc_message settings;
};

static void close_given(struct helper *helper)
{
    close_fd(&helper->messages);
    close_fd(&helper->status_file);
    close_fd(&helper->listener);
    spool_free(&helper->spool);
    ipc_message_free(&helper->settings);
}

static int start(struct helper *helper)
{
    int fds[] = {helper->messages, helper->status_file, helper->listener,
                 helper->spool ? spool_fd(helper->spool) : -1};
    int err = worker_execute(&helper->worker, &(fd_list){fds, ARRAY_SIZE(fds), 0});
    err = err ?: worker_await_begin(&helper->worker);
    return err ?: ipc_send(helper->worker.socket, &helper->settings);
}

/* The seals keep the helper from shrinking the file, which would fault its parent's mapping. */
static int open_link(struct helper *helper)
{
    int err = ipc_pair(&helper->fd, &helper->messages);
    int file = helper->status_file = memfd_create("status", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (err || file < 0 || ftruncate(file, sizeof(*helper->status)) ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW))
        return log_errno(err ?: errno, "cannot start %s", HELPER_TITLE);
    void *status = mmap(NULL, sizeof(*helper->status), PROT_READ, MAP_SHARED, file, 0);
    if (status == MAP_FAILED)
        return log_errno(errno, "cannot start %s", HELPER_TITLE);
    helper->status = status;
    return 0;
}

static int open_spool(struct helper *helper, const struct helper_options *options)
{
    const struct syslog_target *syslog = &options->syslog;
    format_endpoint(&helper->server, syslog->host, syslog->port);
    helper->spool_directory = syslog->transport == SYSLOG_TCP ? xstrdup(options->spool) : NULL;
    int err = spool_open(&helper->spool, helper->spool_directory);
    if (err)
        return err;
    buffer_add_text(&helper->settings.data, syslog->host);
    helper->settings.numbers[LINK_TRANSPORT] = syslog->transport;
    helper->settings.numbers[LINK_PORT] = syslog->port;
    helper->settings.numbers[LINK_SPOOL_SIZE] = spool_size(helper->spool);
    return 0;
}

int helper_new(struct helper **out, const struct helper_options *options)
{
    bool remote = options->syslog.transport >= SYSLOG_UDP;
    if (!remote && !options->metrics)
        return 0;

    _cleanup_(helper_free) struct helper *helper = xalloc(sizeof(*helper));
    helper->worker = WORKER_NAMED(HELPER_TITLE);
    helper->fd = helper->messages = helper->status_file = helper->listener = -1;
    helper->settings.numbers[LINK_FLAGS] =
        (options->lossless ? LINK_LOSSLESS : 0) | (options->metrics ? LINK_SERVES_METRICS : 0);
    int err = options->metrics ? tcp_listen(&helper->listener, "--metrics", options->metrics) : 0;
    if (!err && remote)
        err = open_spool(helper, options);
    err = err ?: open_link(helper) ?: start(helper);
    if (err)
        return err;
    if (!options->supervised)
        close_given(helper);
    *out = take_ptr(helper);
    return 0;
}

int helper_watch_fd(const struct helper *helper)
{
    return helper ? helper->worker.socket : -1;
}

/* Whether the helper has finished its work, which it signals by shutting the socket down. */
static bool has_ended(const struct helper *helper)
{
    return poll(&(struct pollfd){.fd = helper->fd, .events = POLLRDHUP}, 1, 0) > 0;
}

char *helper_revive(struct helper *helper)
{
    if (!helper)
        return NULL;
    bool died = poll(&(struct pollfd){.fd = helper->worker.socket, .events = POLLIN}, 1, 0) > 0;
    if (died)
        worker_stop(&helper->worker);
    if (helper->worker.pid || has_ended(helper))
        return NULL;
    char *how = died ? worker_describe_end(&helper->worker) : NULL;
    if (worker_may_restart(&helper->worker) && start(helper))
        worker_stop(&helper->worker);
    return how;
}

void helper_list_descriptors(const struct helper *helper, fd_list *fds)
{
    if (helper)
        *array_push(fds) = helper->fd;
}

void helper_begin_message(struct buffer *out, enum priority priority)
{
    buffer_add_char(out, priority >= PRIORITY_URGENT ? LINK_RECORD : LINK_MINOR_RECORD);
}

static int sink_write(void *context, const char *message, size_t len)
{
    return send(*(int *)context, message, len, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static int sink_close(void *fd)
{
    close_fd(fd);
    free(fd);
    return 0;
}

struct backlog_sink helper_syslog_sink(const struct helper *helper)
{
    int copy = fcntl(helper->fd, F_DUPFD_CLOEXEC, 0);
    return (struct backlog_sink){sink_write, sink_close, xmemdup(&copy, sizeof(copy)), 0};
}

static bool tell(const struct helper *helper, enum link_message type, const void *data, size_t len)
{
    struct iovec parts[] = {{(char[]){(char)type}, 1}, {(void *)data, len}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};
    return sendmsg(helper->fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

void helper_publish_metrics(struct helper *helper, const struct buffer *text)
{
    /* If the socket is full this update is skipped, since the next one replaces it anyway. */
    if (helper && text->len < LINK_MESSAGE_MAX)
        tell(helper, LINK_METRICS, text->data, text->len);
}

uint64_t helper_waiting(const struct helper *helper)
{
    return helper ? helper->status->waiting : 0;
}

void helper_report_losses(struct helper *helper, drop_handler *handler, void *context)
{
    if (!helper)
        return;
    if (!helper->gone && (helper->gone = has_ended(helper)))
        log_warning("%s has ended, so remote syslog and metrics stop here", HELPER_TITLE);

    int error = helper->status->error;
    if (error && !helper->unreachable)
        log_line(LOG_LEVEL_WARNING, error, "cannot reach the syslog server %s",
                 helper->server.data);
    else if (!error && helper->unreachable)
        log_note("the syslog server %s is back", helper->server.data);
    helper->unreachable = error;

    uint64_t count = helper->status->lost - helper->reported;
    helper->reported += count;
    if (count)
        handler("syslog_dropped", count, context);
}

static void wait_for(const struct helper *helper, short events, uint64_t deadline)
{
    struct pollfd wanted = {.fd = helper->fd, .events = events};
    for (uint64_t now; (now = clock_read(CLOCK_MONOTONIC)) < deadline;)
        if (poll(&wanted, 1, (int)((deadline - now) / MILLISECOND) + 1) > 0)
            return;
}

int helper_finish(struct helper *helper, uint64_t deadline)
{
    if (!helper)
        return 0;
    deadline = MIN(deadline, clock_deadline(FINISH_MAX));
    wait_for(helper, POLLOUT, deadline);
    tell(helper, LINK_FINISH, &deadline, sizeof(deadline));
    shutdown(helper->fd, SHUT_WR);
    wait_for(helper, POLLRDHUP, MAX(deadline, clock_deadline(0)) + EXIT_GRACE);

    uint64_t waiting = helper->status->waiting;
    uint64_t lost =
        helper->status->lost - helper->reported + (helper->spool_directory ? 0 : waiting);
    if (waiting && helper->spool_directory)
        log_warning("%" PRIu64 " record%s for the syslog server %s will wait in %s", waiting,
                    waiting == 1 ? "" : "s", helper->server.data, helper->spool_directory);
    if (!lost)
        return 0;
    return log_errno(helper->status->error ?: ETIMEDOUT,
                     "%" PRIu64 " record%s did not reach the syslog server %s", lost,
                     lost == 1 ? "" : "s", helper->server.data);
}

void helper_free(struct helper **helper)
{
    struct helper *taken = take_ptr(*helper);
    if (!taken)
        return;
    close_fd(&taken->fd);
    worker_stop(&taken->worker);
    close_given(taken);
    if (taken->status)
        munmap(taken->status, sizeof(*taken->status));
    buffer_free(&taken->server);
    free(taken->spool_directory);
    free(taken);
}
