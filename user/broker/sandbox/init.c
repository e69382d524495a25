/*
 * Process 1 of the sandbox. It is this program executed anew, so it has nothing of the caller's
 * arguments or environment. When it exits, the kernel kills every other process inside.
 */
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "broker/net/network.h"
#include "broker/sandbox/guard.h"
#include "broker/sandbox/machine.h"
#include "broker/sandbox/mounts.h"
#include "broker/sandbox/names.h"
#include "broker/sandbox/namespaces.h"
#include "broker/sandbox/renames.h"
#include "broker/sandbox/run_folder.h"
#include "privsep/capabilities.h"
#include "privsep/ipc.h"

struct sandbox_init {
    mount_table mounts; /* as they were outside */
    fd_list gateway;
    int network_error;
    int inner_user; /* the namespace */
    struct strings paths[PATH_LISTS];
    struct sandbox_guard guard;
    struct rename_listener renames;
    bool is_built;
    bool is_released;
};

static void send_log_line(enum log_level level, const char *line, _unused_ void *context)
{
    ipc_send(WORKER_SOCKET,
             &(struct ipc_message){INIT_LOG, .numbers = {level}, .data = ipc_text(line)});
}

static int answer(int result, uint64_t number)
{
    return ipc_send(WORKER_SOCKET, &(struct ipc_message){INIT_ANSWER, result, .numbers = {number}});
}

/* Takes over a descriptor, or passes on an error. */
static int hand_over(int fd)
{
    _cleanup_close_ int taken = fd;
    return fd < 0 ? fd
                  : ipc_send(WORKER_SOCKET, &(struct ipc_message){INIT_DESCRIPTOR, .fd = taken});
}

static int refuse(int err)
{
    return log_error(err,
                     "--broker cannot make its sandbox (%s), so the command was not started; %s",
                     strerror(-err), sandbox_barred_advice());
}

/* Returns only in process 1. The process that made it answers the supervisor, and exits. */
static void enter_namespaces(void)
{
    int err;
    pid_t init = namespaces_fork(&err);
    if (init)
        answer(err ? refuse(err) : 0, MAX(init, 0));
    if (init || err)
        _exit(EXIT_SUCCESS);
}

/* This much needs no view, so it is done while the analyser makes that. */
static int start(struct sandbox_init *init, const struct ipc_message *order)
{
    _cleanup_(strings_free) struct strings loopback = {0};
    ipc_get_strings(order, &loopback);
    init->guard.sockets.listing = open("/proc/thread-self/net/unix", O_RDONLY | O_CLOEXEC);
    enter_namespaces();

    init->inner_user = namespaces_make_inner();
    init->network_error =
        init->inner_user < 0 ? refuse(init->inner_user) : network_build(&loopback, &init->gateway);
    return 0;
}

static int hand_over_network(struct sandbox_init *init)
{
    int err = init->network_error;
    array_each(socket, &init->gateway)
        err = err ?: hand_over(*socket);
    array_free(&init->gateway);
    return err;
}

static int hand_over_namespaces(const struct sandbox_init *init)
{
    int err = 0;
    for (enum sandbox_namespace which = 0; !err && which < NAMESPACE_INNER_USER; which++)
        err = hand_over(namespaces_open(which));
    err = err ?: hand_over(init->inner_user);
    return err ? log_errno(err, "cannot open the sandbox's namespaces") : 0;
}

/*
 * Init goes on as the command's user, so that it can write nothing that the command could not, and
 * can enter the homes on an NFS server that distrusts root. Its capabilities hold only in the
 * sandbox's namespaces.
 */
static int become_user(const struct ipc_message *order)
{
    uid_t uid = order->numbers[0];
    gid_t gid = order->numbers[1];
    const struct buffer *groups = &order->data;
    int err = 0;
    if (uid != geteuid() && (prctl(PR_SET_KEEPCAPS, 1) ||
                             setgroups(groups->len / sizeof(gid_t), (const gid_t *)groups->data) ||
                             setresgid(gid, gid, gid) || setresuid(uid, uid, uid)))
        err = -errno;
    uint64_t kept = CAPABILITY(CAP_SYS_ADMIN) | CAPABILITY(CAP_DAC_READ_SEARCH) |
                    CAPABILITY(CAP_SYS_PTRACE) | CAPABILITY(CAP_KILL) |
                    (uid ? 0 : CAPABILITY(CAP_DAC_OVERRIDE));
    err = err ?: capabilities_use(kept);
    /* The second wakes init if it is stopped when the supervisor dies, so that it can end. */
    if (!err && (prctl(PR_SET_DUMPABLE, 0) || prctl(PR_SET_PDEATHSIG, SIGCONT)))
        err = -errno;
    return err ? log_errno(err, SANDBOX_INIT_NAME " cannot give up its privilege") : 0;
}

/* Looks at the filesystem as it is outside, before any mount changes what paths lead to. */
static int survey(struct sandbox_init *init)
{
    struct sandbox_guard *guard = &init->guard;
    int err = mount_table_read(&init->mounts);
    if (err)
        return log_errno(err, "cannot list the mounts");
    array_each(path, &init->paths[PATHS_PASSED]) {
        names_in_mounts(&init->mounts, *path, &guard->sockets.passed);
        strings_add(&init->paths[PATHS_NEEDED], *path);
    }
    array_each(file, &guard->covers.files)
        strings_add(&init->paths[PATHS_NEEDED], file->path);
    guard->edits.choices = &init->paths[PATHS_EDITS];
    guard->sockets.mounts = &init->mounts;
    sockets_find(&guard->sockets, &init->paths[PATHS_SUSPECT]);
    return covers_find_names(&guard->covers, &init->mounts);
}

/* A cover that is mounted later then also reaches the sandboxes that the command makes. */
static int share_mounts(void)
{
    return mount(NULL, "/", NULL, MS_REC | MS_SHARED, NULL)
               ? log_errno(errno, "cannot share the sandbox's mounts")
               : 0;
}

static int build(struct sandbox_init *init, const struct ipc_message *order)
{
    struct sandbox_guard *guard = &init->guard;
    const struct strings *runtime = &init->paths[PATHS_RUNTIME];
    int err = hand_over_namespaces(init) ?: become_user(order) ?: survey(init);
    err = err ?: machine_hide_kernel(&init->mounts, !geteuid());
    err = err ?: machine_replace_devices(&init->paths[PATHS_TERMINAL]);
    err = err
              ?: run_folder_replace(&init->paths[PATHS_NEEDED],
                                    runtime->count ? *runtime->items : NULL);
    err = err ?: sockets_hide(&guard->sockets, &init->paths[PATHS_NEEDED]);
    err = err ?: covers_mount(&guard->covers) ?: share_mounts();
    if (err)
        return err;
    guard_start(guard);
    init->is_built = true;
    /* A file may have been replaced before its folder was watched. */
    return covers_restore(&guard->covers);
}

static int add_file(struct sandbox_init *init, const struct ipc_message *order)
{
    const char *path = buffer_text(&order->data);
    covers_add(&init->guard.covers, path,
               slice_from(slice_of_buffer(&order->data), strlen(path) + 1), order->numbers[0]);
    return 0;
}

static sigset_t set_of(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    return one;
}

static bool take_signal(int number, siginfo_t *signal)
{
    sigset_t one = set_of(number);
    return sigtimedwait(&one, signal, &(struct timespec){0}) == number;
}

/* Init blocks every signal, so one that was sent to its process group is still pending. */
static bool has_witnessed(int number, pid_t sender)
{
    siginfo_t signal;
    return take_signal(number, &signal) && signal.si_pid == sender;
}

/* Returns whether any child is left. Each process that outlives the command descends from one. */
static bool reap(void)
{
    pid_t pid;
    do
        pid = waitpid(-1, NULL, WNOHANG | __WALL);
    while (pid > 0);
    return pid == 0;
}

/* Returns an error once the supervisor has gone. */
static int obey(struct sandbox_init *init)
{
    _cleanup_(ipc_message_free) struct ipc_message order = {0};
    int err = ipc_receive(WORKER_SOCKET, &order);
    if (err)
        return err;
    switch (order.type) {
    case INIT_START:
        return start(init, &order);
    case INIT_NETWORK:
        return answer(hand_over_network(init), 0);
    case INIT_FILE:
        return add_file(init, &order);
    case INIT_PATHS:
        ipc_get_strings(&order, &init->paths[order.numbers[0] % PATH_LISTS]);
        return 0;
    case INIT_BUILD:
        return answer(build(init, &order), 0);
    case INIT_RENAMES:
        init->renames.fd = take_fd(order.fd);
        return 0;
    case INIT_WITNESS:
        return answer(has_witnessed(order.numbers[0], order.numbers[1]), 0);
    case INIT_RELEASE:
        init->is_released = true;
        return answer(reap(), 0);
    default:
        return -EPROTO;
    }
}

/* Returns when the sandbox is to end. */
static void keep_watch(struct sandbox_init *init)
{
    sigset_t child_ended = set_of(SIGCHLD);
    struct pollfd sources[] = {
        {init->guard.inotify, POLLIN, 0},
        {WORKER_SOCKET, POLLIN, 0},
        {signalfd(-1, &child_ended, SFD_CLOEXEC), POLLIN, 0},
        {-1, POLLIN, 0},
    };
    const struct pollfd *files = &sources[0], *supervisor = &sources[1], *children = &sources[2];
    struct pollfd *renames = &sources[3];
    uint64_t round_due = clock_deadline(GUARD_ROUND_MS * MILLISECOND);
    while (reap() || !init->is_released) {
        renames->fd = init->renames.fd;
        int err = poll(sources, ARRAY_SIZE(sources), GUARD_ROUND_MS) < 0 ? -errno : 0;
        if (!err && files->revents)
            err = guard_handle_events(&init->guard);
        if (!err && clock_read(CLOCK_MONOTONIC) >= round_due) {
            err = guard_make_round(&init->guard);
            round_due = clock_deadline(GUARD_ROUND_MS * MILLISECOND);
        }
        if (err) {
            log_warning("the sandbox cannot be kept from the real files, so it is ended");
            return;
        }
        if (supervisor->revents && obey(init))
            return;
        if (renames->revents & POLLIN)
            renames_answer(&init->renames, &init->guard.covers);
        else if (renames->revents)
            close_fd(&init->renames.fd);
        if (children->revents)
            take_signal(SIGCHLD, &(siginfo_t){0});
    }
}

void sandbox_init_serve_if_asked(void)
{
    if (!worker_is_running_as(SANDBOX_INIT_NAME))
        return;
    static struct sandbox_init init;
    init.renames = (struct rename_listener){-1, time(NULL)};
    block_signals();
    prctl(PR_SET_NAME, SANDBOX_INIT_NAME);
    log_set_sink(send_log_line, NULL);
    raise_limit(RLIMIT_NOFILE); /* a terminal with a high number takes as many to reserve */
    umask(0);
    while (!init.is_built) {
        if (obey(&init))
            _exit(EXIT_TROUBLE);
    }
    keep_watch(&init);
    /* As process 1 of the sandbox, init reaches only what is inside. Nothing writes after this. */
    if (getpid() == 1)
        kill(-1, SIGKILL);
    edits_finish(&init.guard.edits, &init.guard.covers);
    _exit(EXIT_SUCCESS);
}
