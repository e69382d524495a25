/* The table of watched processes, and their forks, execs and exits. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "preload/core/descriptor.h"
#include "preload/core/program.h"
#include "privsep/service.h"
#include "sensor/preload/collector.h"
#include "system/proc.h"
#include "system/user_files.h"

#define ANCESTORS_MAX 16

/* Leaves parent and start as they are if the process is gone already. */
static void read_stat(pid_t pid, pid_t *parent, u64 *start)
{
    struct proc_stat stat = {*parent, *start};
    proc_stat(pid, &stat);
    *parent = stat.parent;
    *start = stat.start;
}

static const struct preload_process *find_ever(const struct collector *collector, pid_t pid)
{
    return table_peek(collector->processes, KEY(pid)) ?: table_peek(collector->ended, KEY(pid));
}

bool process_is_known(const struct collector *collector, pid_t pid)
{
    return find_ever(collector, pid);
}

void processes_note_sender(const struct preload_delivery *delivery, pid_t pid)
{
    u32 inside = delivery->message.head.pid;
    if (delivery->message.is_sandboxed && process_named_by(delivery, inside) != pid)
        table_put(delivery->collector->sandbox_pids, KEY(inside), xmemdup(&pid, sizeof(pid)));
}

pid_t process_named_by(const struct preload_delivery *delivery, u32 pid)
{
    if (!delivery->message.is_sandboxed)
        return delivery->same_namespace ? (pid_t)pid : 0;
    const pid_t *outside = table_get(delivery->collector->sandbox_pids, KEY(pid));
    return outside ? *outside : 0;
}

/*
 * Prefers the parent that the kernel names. If that one is not watched, the real parent may have
 * exited, so the one that the sender claims comes next. Last comes the nearest watched ancestor,
 * since those in between may never have sent a message.
 */
static const struct preload_process *find_parent(const struct collector *collector, pid_t actual,
                                                 pid_t claimed)
{
    const struct preload_process *parent =
        table_peek(collector->processes, KEY(actual)) ?: find_ever(collector, claimed);
    for (int i = 0; !parent && actual > 1 && actual != collector->parent && i < ANCESTORS_MAX;
         i++) {
        pid_t next = 0;
        u64 start = 0;
        read_stat(actual, &next, &start);
        actual = next;
        parent = table_peek(collector->processes, KEY(actual));
    }
    return parent;
}

struct preload_process *process_find_or_add(struct collector *collector, pid_t pid,
                                            pid_t claimed_parent)
{
    struct preload_process *process = table_get(collector->processes, KEY(pid));
    if (process)
        return process;

    process = xalloc(sizeof(*process));
    process->pid = pid;
    process->serial = ++collector->serial;
    process->start = clock_read(CLOCK_BOOTTIME) / (SECOND / sysconf(_SC_CLK_TCK));
    pid_t actual_parent = 0;
    read_stat(pid, &actual_parent, &process->start);

    const struct preload_process *parent = find_parent(collector, actual_parent, claimed_parent);
    if (parent) {
        process->uid = parent->uid;
        process->mark = parent->mark;
        process->parent_pid = parent->pid;
        process->parent_start = parent->start;
    } else {
        process->parent_pid = collector->parent;
        read_stat(collector->parent, &actual_parent, &process->parent_start);
        process->root = !collector->has_root;
        collector->has_root = true;
    }
    table_put(collector->processes, KEY(pid), process);

    struct process_event fork = {.parent_pid = process->parent_pid,
                                 .parent_start = process->parent_start};
    if (!process->root)
        emit_event(collector, process, (struct event){.type = EVENT_FORK, .process = fork},
                   (struct event_payload){0});
    return process;
}

void receive_forked(struct preload_delivery *delivery)
{
    pid_t child = delivery->message.head.value, parent = delivery->process->pid;
    if (!delivery->same_namespace || !child ||
        table_peek(delivery->collector->processes, KEY(child)))
        return;

    /* Check the claim, or a sender could have any process watched by naming it as its child. */
    pid_t actual = parent;
    u64 start = 0;
    read_stat(child, &actual, &start);
    if (actual == parent || actual == delivery->collector->parent)
        process_find_or_add(delivery->collector, child, parent);
}

/*
 * No message announces a process's end, since it may be killed. So this asks the kernel about each.
 */
void processes_sweep(struct collector *collector)
{
    table_each(entry, collector->processes) {
        struct preload_process *process = table_value(entry);
        if (!process->gone) {
            process->gone = kill(process->pid, 0) && errno == ESRCH;
            continue;
        }
        struct event event = {.type = EVENT_EXIT, .process.status = process->status};
        emit_event(collector, process, event, (struct event_payload){0});
        table_put(collector->ended, KEY(process->pid),
                  table_take(collector->processes, KEY(process->pid)));
    }
}

static int serve_adopts_orphans(_unused_ const struct ipc_message *request,
                                _unused_ struct ipc_message *reply, _unused_ void *context)
{
    int adopts = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &adopts);
    return adopts;
}

void processes_report_strays(struct collector *collector)
{
    struct table_entry *stray = table_first(collector->processes);
    if (stray && service_call(serve_adopts_orphans, NULL, &(struct ipc_message){0}, NULL) <= 0)
        emit_blind_spot(collector, table_value(stray), BLIND_SENSOR,
                        "a detached process outlived the watch");
}

void receive_args(struct preload_delivery *delivery)
{
    const struct decoded_message *message = &delivery->message;
    struct preload_process *process = delivery->process;
    if (!message->head.offset)
        process->args_received = 0;
    if (message->head.offset != process->args_received || process->args_received >= EVENT_ARGS_MAX)
        return;
    process->args_received += message->data_size;
    emit_event(delivery->collector, process, (struct event){.type = EVENT_ARGS},
               (struct event_payload){.bytes = message->data, .len = message->data_size});
}

static int serve_obstacle(const struct ipc_message *request, struct ipc_message *reply,
                          void *inspector)
{
    int fd = request->fd > 0 ? fcntl(request->fd, F_DUPFD_CLOEXEC, 0) : -1;
    return fd < 0 ? -EBADF : service_reply_text(reply, inspector_find_obstacle(inspector, fd));
}

void processes_offer_services(struct collector *collector)
{
    service_offer(serve_obstacle, collector->inspector);
    service_offer(serve_adopts_orphans, NULL);
}

/* Returns the inspector's answer, or NULL if the path no longer leads to that readable file. */
static char *inspect(const struct collector *collector, const char *path,
                     const struct descriptor *expected)
{
    _cleanup_close_ int fd = user_files_open((struct user_ids){0}, path);
    struct descriptor file;
    if (fd < 0 || !describe_file(&file, fd, "") ||
        memcmp(&file.id, &expected->id, sizeof(file.id)) != 0)
        return NULL;
    return service_call_for_text(serve_obstacle, collector->inspector,
                                 &(struct ipc_message){.fd = fd});
}

/* Why the library cannot see into the program that a message names, or NULL. */
static const char *find_obstacle(struct collector *collector, const struct decoded_message *message)
{
    enum program_kind kind = message->head.value;
    u64 stamp = file_stamp(&message->head.descriptor, 0);
    const char *obstacle = table_get(collector->programs, KEY(stamp));
    if (!obstacle) {
        char *found = inspect(collector, message->text[0], &message->head.descriptor);
        if (!found)
            return program_kind_name(kind);
        obstacle = table_put(collector->programs, KEY(stamp), found);
    }
    /* The library takes the dynamic loader for a static program, and the inspector knows better. */
    return *obstacle ? obstacle : kind == PROGRAM_STATIC ? NULL : program_kind_name(kind);
}

void receive_exec(struct preload_delivery *delivery)
{
    const struct decoded_message *message = &delivery->message;
    struct collector *collector = delivery->collector;
    struct preload_process *process = delivery->process;
    receive_args(delivery);

    struct event event = {.type = EVENT_EXEC,
                          .process = {.executable = message->head.descriptor.id,
                                      .parent_start = process->parent_start,
                                      .parent_pid = process->parent_pid,
                                      .args_size = message->head.args_size,
                                      .total_size = message->head.length}};
    event.flags = (process->root ? EVENT_ROOT : 0) |
                  (message->head.descriptor.changed > collector->began ? EVENT_FRESH : 0);
    process->root = false;
    process->blind_spots = 0;
    process->serial = ++collector->serial;
    process->unseen = message->head.value != PROGRAM_PLAIN;
    emit_event(collector, process, event,
               (struct event_payload){.text = {message->text[0], message->text[1]}});

    const char *obstacle = find_obstacle(collector, message);
    _cleanup_free_ char *what = obstacle ? xformat("%s (%s)", message->text[0], obstacle) : NULL;
    if (what)
        emit_blind_spot(collector, process, BLIND_EXECUTABLE, what);
}
