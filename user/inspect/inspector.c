#include "inspect/inspector.h"

#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "inspect/protocol.h"
#include "privsep/ipc.h"
#include "privsep/worker.h"

/* The most files that may wait for the inspector. Each keeps a descriptor open. */
#define QUEUED_MAX 256
#define SITES_MAX 256
/* The work on a file is bounded, so an inspector that takes this long is stuck. */
#define INSPECTION_TIMEOUT (30 * SECOND)
#define WAIT_STEP_MS 100

struct queued_file {
    int fd;
    enum inspection inspection;
    hooks_handler *handler; /* for INSPECT_HOOKS */
    void *context; /* the handler's; for INSPECT_OBSTACLE, the char * that gets the answer */
};

struct inspector {
    struct worker worker;
    bool begun; /* the process has confined itself */
    ARRAY(struct queued_file) queue;
    uint64_t deadline; /* for the answer about the first queued file; 0 until that is sent */
    death_handler *on_death;
    void *context;
};

int inspector_new(struct inspector **out, death_handler *on_death, void *context)
{
    _cleanup_(inspector_free) struct inspector *inspector = xalloc(sizeof(*inspector));
    *inspector =
        (struct inspector){WORKER_NAMED(INSPECTOR_NAME), .on_death = on_death, .context = context};
    int err = worker_execute(&inspector->worker, &(fd_list){0});
    if (!err)
        *out = take_ptr(inspector);
    return err;
}

int inspector_await_start(struct inspector *inspector)
{
    int err = inspector->begun ? 0 : worker_await_begin(&inspector->worker);
    inspector->begun = !err;
    return err;
}

static void hand_over_hooks(const struct queued_file *file, const struct buffer *answer)
{
    struct hook_sites sites = {.items = (void *)answer->data,
                               .count = answer->len / sizeof(struct hook_site)};
    file->handler(file->fd, sites.count <= SITES_MAX ? &sites : NULL, file->context);
}

/*
 * Takes the first file off the queue and delivers its answer, which is NULL if inspection failed.
 */
static void finish_first(struct inspector *inspector, const struct buffer *answer)
{
    struct queued_file file = inspector->queue.items[0];
    array_remove(&inspector->queue, 0);
    inspector->deadline = 0;
    if (file.inspection == INSPECT_OBSTACLE)
        *(char **)file.context = answer ? xstrdup(buffer_text(answer)) : NULL;
    else if (answer)
        hand_over_hooks(&file, answer);
    else
        file.handler(file.fd, NULL, file.context);
    close_fd(&file.fd);
}

void inspector_abandon(struct inspector *inspector)
{
    if (inspector->deadline)
        worker_stop(&inspector->worker);
    inspector->begun &= inspector->worker.pid != 0;
    while (inspector->queue.count)
        finish_first(inspector, NULL);
}

void inspector_free(struct inspector **inspector)
{
    struct inspector *taken = take_ptr(*inspector);
    if (!taken)
        return;
    inspector_abandon(taken);
    worker_stop(&taken->worker);
    array_free(&taken->queue);
    free(taken);
}

/*
 * The inspector has died or is stuck. The file that it was reading may be the cause, so that file
 * is given up instead of being tried again.
 */
static void handle_death(struct inspector *inspector)
{
    worker_stop(&inspector->worker);
    _cleanup_free_ char *how = worker_describe_end(&inspector->worker);
    inspector->on_death(how, inspector->context);
    inspector->begun = false;
    if (inspector->deadline)
        finish_first(inspector, NULL);
}

static void send_first(struct inspector *inspector)
{
    if (!inspector->queue.count || inspector->deadline || !inspector->worker.pid)
        return;
    const struct queued_file *file = &inspector->queue.items[0];
    struct ipc_message request = {.type = file->inspection, .fd = file->fd};
    request.numbers[0] = file->inspection == INSPECT_OBSTACLE && binary_gains_privilege(file->fd);
    inspector->deadline = clock_deadline(INSPECTION_TIMEOUT);
    if (inspector_await_start(inspector) || ipc_send(inspector->worker.socket, &request))
        handle_death(inspector);
}

void inspector_find_hooks(struct inspector *inspector, int fd, hooks_handler *handler,
                          void *context)
{
    if (inspector->queue.count == QUEUED_MAX)
        inspector_wait(inspector);
    *array_push(&inspector->queue) = (struct queued_file){fd, INSPECT_HOOKS, handler, context};
    send_first(inspector);
}

char *inspector_find_obstacle(struct inspector *inspector, int fd)
{
    char *obstacle = NULL;
    *array_push(&inspector->queue) = (struct queued_file){fd, INSPECT_OBSTACLE, NULL, &obstacle};
    send_first(inspector);
    inspector_wait(inspector);
    return obstacle;
}

int inspector_fd(const struct inspector *inspector)
{
    return inspector->worker.socket;
}

static bool is_readable(const struct inspector *inspector, int milliseconds)
{
    return poll(&(struct pollfd){inspector->worker.socket, POLLIN, 0}, 1, milliseconds) > 0;
}

static int take_answer(struct inspector *inspector)
{
    if (!inspector->begun)
        return inspector_await_start(inspector);
    _cleanup_(ipc_message_free) struct ipc_message reply = {0};
    int err = ipc_receive(inspector->worker.socket, &reply);
    if (err || !inspector->deadline)
        return err ?: -EPROTO;
    finish_first(inspector, &reply.data);
    return 0;
}

static void restart(struct inspector *inspector)
{
    if (worker_execute(&inspector->worker, &(fd_list){0}))
        inspector_abandon(inspector);
}

void inspector_work(struct inspector *inspector)
{
    bool is_late = inspector->deadline && clock_read(CLOCK_MONOTONIC) > inspector->deadline;
    if (is_readable(inspector, 0) ? take_answer(inspector) : is_late)
        handle_death(inspector);
    if (!inspector->worker.pid && worker_may_restart(&inspector->worker))
        restart(inspector);
    send_first(inspector);
}

void inspector_wait(struct inspector *inspector)
{
    while (inspector->queue.count) {
        is_readable(inspector, WAIT_STEP_MS);
        inspector_work(inspector);
    }
}
