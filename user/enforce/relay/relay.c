#include "enforce/relay/relay.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/inode.h"
#include "base/log.h"
#include "enforce/relay/pump.h"
#include "enforce/relay/tty.h"
#include "privsep/service.h"

/* Whether a stream needs masking. Nobody sees what goes to a device such as /dev/null. */
static bool is_shown(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (!S_ISCHR(status.st_mode) || isatty(fd));
}

static bool are_one_file(int first, int second)
{
    struct stat a, b;
    return !fstat(first, &a) && !fstat(second, &b) && is_same_inode(&a, &b);
}

static int add_route(struct relay *relay, int destination, uid_t owner)
{
    int ends[2] = {-1, -1};
    bool is_terminal = isatty(destination);
    int err = 0;
    if (is_terminal)
        err = tty_open_pty(destination, relay->interactive, &ends[0], &ends[1]);
    else if (pipe2(ends, O_CLOEXEC))
        err = -errno;
    _cleanup_close_ int source = ends[0], entrance = ends[1];
    if (err || fchown(entrance, owner, -1))
        return log_errno(err ?: errno, "cannot relay the command's output");

    struct relay_route *route = &relay->routes[relay->count++];
    route->entrance = take_fd(entrance);
    route->destination = destination;
    route->is_terminal = is_terminal;
    route->lane = (struct lane){.source = take_fd(source), .feed = -1};
    return 0;
}

/*
 * Closes the supervisor's copy of a lane's source, after the analyser has closed its own. The
 * command learns that its reader has gone only when the last copy is closed.
 */
static int serve_close_source(const struct ipc_message *request, _unused_ struct ipc_message *reply,
                              void *context)
{
    struct relay *relay = context;
    if (request->numbers[0] < relay->count)
        close_fd(&relay->routes[request->numbers[0]].lane.source);
    return 0;
}

int relay_open(struct relay *relay, uid_t owner)
{
    service_offer(serve_close_source, relay);
    relay->interactive = tty_is_ours() && tcgetattr(STDIN_FILENO, &relay->modes) == 0;
    relay->shared = relay->interactive || are_one_file(STDOUT_FILENO, STDERR_FILENO);
    int err = is_shown(STDOUT_FILENO) ? add_route(relay, STDOUT_FILENO, owner) : 0;
    if (!err && !relay->shared && is_shown(STDERR_FILENO))
        err = add_route(relay, STDERR_FILENO, owner);
    return err;
}

void relay_list_descriptors(const struct relay *relay, fd_list *fds)
{
    for (size_t i = 0; i < relay->count; i++)
        *array_push(fds) = relay->routes[i].lane.source;
}

int relay_enter(const struct relay *relay)
{
    for (size_t i = 0; i < relay->count; i++) {
        int entrance = relay->routes[i].entrance;
        if (dup2(entrance, relay->routes[i].destination) < 0 ||
            (relay->shared && dup2(entrance, STDERR_FILENO) < 0))
            return -errno;
    }
    return relay->interactive && dup2(STDOUT_FILENO, STDIN_FILENO) < 0 ? -errno : 0;
}

void relay_close_entrances(struct relay *relay)
{
    for (size_t i = 0; i < relay->count; i++)
        close_fd(&relay->routes[i].entrance);
}

int relay_start(struct relay *relay, const struct vault *vault)
{
    relay->withholds = !vault;
    int err = 0;
    for (size_t i = 0; i < relay->count; i++) {
        struct relay_route *route = &relay->routes[i];
        if (!err && route->lane.source >= 0)
            err = lane_start(&route->lane, vault, route->destination);
    }
    return err;
}

int relay_start_keys(struct relay *relay)
{
    relay->passes_keys = relay->interactive && relay_screen(relay) >= 0;
    if (!relay->passes_keys)
        return 0;
    tty_pass_keys(&relay->modes, relay_screen(relay));
    return pump_start(STDIN_FILENO, relay_screen(relay));
}

void relay_free(struct relay *relay)
{
    for (size_t i = 0; i < relay->count; i++) {
        lane_free(&relay->routes[i].lane);
        close_fd(&relay->routes[i].entrance);
    }
    if (relay->interactive)
        tty_restore(&relay->modes);
    *relay = (struct relay){0};
}

int relay_plan_wait(const struct relay *relay, struct pollfd waits[RELAY_LANES])
{
    int milliseconds = SENSOR_POLL_MS;
    for (size_t i = 0; i < RELAY_LANES; i++)
        waits[i] = (struct pollfd){.fd = -1};
    for (size_t i = 0; i < relay->count; i++) {
        int own = lane_plan_wait(&relay->routes[i].lane, &waits[i]);
        milliseconds = MIN(milliseconds, own);
    }
    return milliseconds;
}

void relay_take(struct relay *relay)
{
    bool plain_newlines = relay->passes_keys && relay_screen(relay) >= 0 &&
                          tty_pass_keys(&relay->modes, relay_screen(relay));
    for (size_t i = 0; i < relay->count; i++)
        lane_take(&relay->routes[i].lane, plain_newlines);
}

void relay_pass(struct relay *relay, uint64_t caught_up)
{
    for (size_t i = 0; i < relay->count; i++) {
        struct relay_route *route = &relay->routes[i];
        lane_pass(&route->lane, caught_up);
        if (route->lane.source < 0 && !route->ended)
            service_post(serve_close_source, relay, &(struct ipc_message){.numbers = {i}});
        route->ended = route->lane.source < 0;
    }
}

void relay_end(struct relay *relay)
{
    for (size_t i = 0; i < relay->count; i++)
        lane_end(&relay->routes[i].lane);
}

bool relay_is_idle(const struct relay *relay)
{
    for (size_t i = 0; i < relay->count; i++) {
        const struct lane *lane = &relay->routes[i].lane;
        if (lane->taken.len || lane->kept_back || lane->ready.len)
            return false;
    }
    return true;
}

bool relay_is_drained(const struct relay *relay)
{
    for (size_t i = 0; i < relay->count; i++) {
        if (!lane_is_drained(&relay->routes[i].lane))
            return false;
    }
    return true;
}

int relay_check(const struct relay *relay)
{
    int err = 0;
    if (relay->withholds && relay->count)
        err = log_error(EPERM, "the command's output may be incomplete: --enforce withheld it once "
                               "the analyser had died");
    for (size_t i = 0; i < relay->count; i++) {
        const struct relay_route *route = &relay->routes[i];
        const char *name = route->destination == STDOUT_FILENO ? "output" : "error";
        if (route->lane.damage.withheld)
            err = log_error(
                EPERM,
                "standard %s is incomplete: --enforce withheld compressed data that holds a secret",
                name);
        if (route->lane.damage.overwritten)
            err = log_error(EPERM,
                            "standard %s is damaged: it is not text, and --enforce masked a secret "
                            "in it; have the command write to a file itself",
                            name);
    }
    return err;
}

void relay_suspend(const struct relay *relay)
{
    if (relay->interactive)
        tty_restore(&relay->modes);
}

void relay_resume(const struct relay *relay)
{
    relay_resize(relay);
    if (relay->interactive && relay_screen(relay) >= 0)
        tty_pass_keys(&relay->modes, relay_screen(relay));
}

bool relay_is_done(const struct relay *relay)
{
    for (size_t i = 0; i < relay->count; i++) {
        if (relay->routes[i].lane.feed >= 0)
            return false;
    }
    return true;
}

void relay_resize(const struct relay *relay)
{
    for (size_t i = 0; i < relay->count; i++) {
        if (relay->routes[i].is_terminal)
            tty_copy_size(relay->routes[i].destination, relay->routes[i].lane.source);
    }
}

int relay_screen(const struct relay *relay)
{
    return relay->interactive ? relay->routes[0].lane.source : STDERR_FILENO;
}
