/*
 * The main loop of the output helper's process: it spools and forwards records, and serves metrics.
 */
#include "output/helper/link.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "output/helper/exporter.h"
#include "output/helper/forwarder.h"
#include "privsep/ipc.h"

/* How long the helper goes on delivering if its socket closes without a LINK_FINISH. */
#define ORPHAN_TIME SECOND
#define BATCH 256

struct server {
    struct link *link;
    struct forwarder forwarder;
    struct exporter exporter;
    uint64_t deadline; /* NEVER until the sender has finished */
    char message[LINK_MESSAGE_MAX];
};

static void finish(struct server *server, uint64_t deadline)
{
    server->deadline = deadline;
    close_fd(&server->exporter.listener);
    forwarder_finish(&server->forwarder);
}

static void handle(struct server *server, enum link_message type, const char *body, size_t len)
{
    struct link *link = server->link;
    uint64_t deadline;
    if (type == LINK_METRICS) {
        buffer_truncate(&server->exporter.text, 0);
        buffer_add(&server->exporter.text, body, len);
    } else if (type == LINK_FINISH) {
        memcpy(&deadline, body, sizeof(deadline));
        finish(server, deadline);
    } else if (spool_add(link->spool, body, len, type == LINK_MINOR_RECORD)) {
        link->status->lost++;
    }
}

/*
 * Whether to read more messages. In a replay (lossless), a full spool makes the sender wait, unless
 * the server is unreachable and the wait might never end.
 */
static bool wants_messages(const struct server *server)
{
    const struct link *link = server->link;
    if (server->deadline != NEVER)
        return false;
    return !link->lossless || !link->spool || link->status->error ||
           spool_has_room(link->spool, true);
}

static void receive(struct server *server)
{
    for (int i = 0; i < BATCH && wants_messages(server); i++) {
        ssize_t got =
            recv(server->link->parent, server->message, sizeof(server->message), MSG_DONTWAIT);
        if (got < 0 && errno == EAGAIN)
            return;
        if (got <= 0)
            finish(server, clock_deadline(ORPHAN_TIME));
        else
            handle(server, *server->message, server->message + 1, got - 1);
    }
}

static void publish_spool(const struct link *link)
{
    if (!link->spool)
        return;
    spool_sync(link->spool);
    link->status->waiting = spool_count_from(link->spool, spool_head(link->spool));
}

static void wait_and_serve(struct server *server)
{
    struct pollfd fds[2 + EXPORTER_FDS] = {
        {.fd = wants_messages(server) ? server->link->parent : -1, .events = POLLIN}};
    uint64_t until = forwarder_wants(&server->forwarder, &fds[1]);
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    until = MAX(now, MIN(until, server->deadline));
    exporter_wants(&server->exporter, fds + 2);

    poll(fds, ARRAY_SIZE(fds), until == NEVER ? -1 : (int)howmany(until - now, MILLISECOND));
    if (fds[0].revents)
        receive(server);
    exporter_step(&server->exporter, fds + 2);
}

static void serve(struct link *link)
{
    struct server *server = xalloc(sizeof(*server));
    server->link = link;
    server->deadline = NEVER;
    forwarder_init(&server->forwarder, link);
    exporter_init(&server->exporter, link->listener);

    while (server->deadline == NEVER ||
           (!server->forwarder.done && clock_read(CLOCK_MONOTONIC) < server->deadline)) {
        publish_spool(link);
        wait_and_serve(server);
        forwarder_step(&server->forwarder);
    }
    forwarder_stop(&server->forwarder);
    publish_spool(link);
}

static int receive_link(struct link *link)
{
    _cleanup_(ipc_message_free) struct ipc_message settings = {0};
    int err = ipc_receive(WORKER_SOCKET, &settings);
    void *status =
        mmap(NULL, sizeof(*link->status), PROT_READ | PROT_WRITE, MAP_SHARED, LINK_FD_STATUS, 0);
    if (err || status == MAP_FAILED)
        return err ?: -ENOMEM;
    const uint64_t *numbers = settings.numbers;
    *link = (struct link){
        .parent = LINK_FD_MESSAGES,
        .listener = numbers[LINK_FLAGS] & LINK_SERVES_METRICS ? LINK_FD_LISTENER : -1,
        .syslog = {numbers[LINK_TRANSPORT], xstrdup(buffer_text(&settings.data)),
                   numbers[LINK_PORT]},
        .lossless = numbers[LINK_FLAGS] & LINK_LOSSLESS,
        .status = status,
    };
    if (numbers[LINK_SPOOL_SIZE])
        link->spool = spool_adopt(LINK_FD_SPOOL, numbers[LINK_SPOOL_SIZE]);
    return 0;
}

void helper_serve_if_asked(void)
{
    if (!worker_is_running_as(HELPER_TITLE))
        return;
    worker_begin(CONFINE_OUTPUT_HELPER, HELPER_TITLE);
    struct link link;
    if (receive_link(&link))
        _exit(EXIT_TROUBLE);
    serve(&link);
    /*
     * The supervisor keeps a copy of this socket, so only shutdown() tells the sender of the end.
     */
    shutdown(link.parent, SHUT_RDWR);
    _exit(0);
}
