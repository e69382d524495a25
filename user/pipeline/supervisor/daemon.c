#include "pipeline/supervisor/daemon.h"

#include <malloc.h>

#include "base/log.h"
#include "pipeline/supervisor/notify.h"
#include "pipeline/supervisor/signals.h"

/*
 * Blocks this large go back to the kernel when freed. Left to itself glibc raises the size, and the
 * copies made for each saved trace would then stay in the heap.
 */
#define LARGE_BLOCK (256 << 10)

int daemon_prepare(struct daemon *daemon)
{
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    daemon->signals = signals_take();
    return MIN(daemon->signals, 0);
}

void daemon_announce(struct daemon *daemon)
{
    supervisor_ask(daemon->supervisor, (struct ipc_message){.type = ORDER_DRAIN_OUTPUT});
    notify_send("READY=1");
}

/* The watchdog hears from the supervisor only while the analyser gets on. */
bool daemon_step(struct daemon *daemon, int fd)
{
    bool is_ready = supervisor_step(daemon->supervisor, fd);
    uint64_t rounds = daemon->supervisor->analyser.progress->rounds;
    if (rounds != daemon->rounds)
        notify_alive();
    daemon->rounds = rounds;
    return is_ready;
}

static void reload(struct daemon *daemon)
{
    struct supervisor *supervisor = daemon->supervisor;
    notify_send("RELOADING=1");
    analyser_link_send(&supervisor->analyser, (struct ipc_message){.type = ORDER_REOPEN});
    _cleanup_(ruleset_free) struct ruleset *next = NULL;
    int err = ruleset_new(&next, &supervisor->setup.config->rules, NULL);
    if (!err)
        err = daemon->set_rules ? daemon->set_rules(daemon, &next)
                                : supervisor_set_rules(supervisor, &next);
    if (err)
        log_warning("the rules were not reloaded: the old ones stay in force");
    else
        log_note("reloaded the rules");
    notify_send(err ? "READY=1\nSTATUS=The new rules are broken; using the old ones"
                    : "READY=1\nSTATUS=");
}

/* Returns whether a signal asked for the end. */
static bool handle_signals(struct daemon *daemon)
{
    for (struct signalfd_siginfo signal; signals_next(daemon->signals, &signal);) {
        if (signal.ssi_signo == SIGHUP)
            reload(daemon);
        else if (signal_asks_to_end(signal.ssi_signo))
            return true;
    }
    return false;
}

void daemon_run(struct daemon *daemon)
{
    while (!daemon->is_over(daemon)) {
        if (daemon_step(daemon, daemon->signals) && handle_signals(daemon))
            break;
    }
    notify_send("STOPPING=1");
}

void daemon_free(struct daemon *daemon)
{
    supervisor_free(&daemon->supervisor);
    close_fd(&daemon->signals);
}
