#include "pipeline/supervisor/supervisor.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/log.h"
#include "pipeline/supervisor/services.h"
#include "privsep/service.h"

#define UPKEEP_MS 200
#define STALL_MS 30000
/* How many analysers may die over one verdict. */
#define FINISH_ATTEMPTS 3

static void send_log_line(enum log_level level, const char *line, void *context)
{
    struct supervisor *supervisor = context;
    struct ipc_message order = {.type = ORDER_LOG, .numbers = {level}};
    buffer_add_text(&order.data, line);
    analyser_link_send(&supervisor->analyser, order);
}

void supervisor_add_gap(struct supervisor *supervisor, const char *cause, const char *detail)
{
    struct ipc_message order = {.type = ORDER_GAP};
    ipc_add_string(&order, cause);
    ipc_add_string(&order, detail);
    analyser_link_send(&supervisor->analyser, order);
}

static void report_death(struct supervisor *supervisor, const char *cause, const char *how)
{
    log_warning("%s, and is started again", how);
    supervisor_add_gap(supervisor, cause, how);
}

static void on_inspector_death(const char *how, void *context)
{
    struct supervisor *supervisor = context;
    free(supervisor->inspector_death);
    supervisor->inspector_death = xstrdup(how);
    report_death(supervisor, "inspector_died", how);
}

int supervisor_new(struct supervisor **out, const struct watch_config *config,
                   const struct watch_plan *plan, struct ruleset **ruleset)
{
    struct supervisor *supervisor = *out = xalloc(sizeof(*supervisor));
    analyser_link_init(&supervisor->analyser);
    log_set_sink(send_log_line, supervisor);
    /* It has the command's environment, so it must leave no core and let no tracer in. */
    prctl(PR_SET_DUMPABLE, 0);
    return watch_setup_open(&supervisor->setup, config, plan, ruleset, on_inspector_death,
                            supervisor);
}

static void set_unread(struct supervisor *supervisor, bool unread)
{
    supervisor->setup.sensor->loader->set_unread(supervisor->setup.sensor, unread);
}

static void on_analyser_death(struct supervisor *supervisor)
{
    set_unread(supervisor, true);
    supervisor->deaths++;
    supervisor->resuming = true;
    struct findings *findings = &supervisor->analyser.progress->findings;
    findings->incomplete = true;
    uint64_t alerts = 0;
    for (int severity = 0; severity < SEVERITIES; severity++)
        alerts += findings->alerts[severity];

    /* One that fails to set up has added nothing to the last one's story. */
    if (supervisor->analyser.answered[ORDER_SET_UP] && supervisor->analyser.results[ORDER_SET_UP])
        return;
    _cleanup_free_ char *how = worker_describe_end(&supervisor->analyser.worker);
    _cleanup_free_ char *detail =
        xformat("%s after %" PRIu64 " alert%s", how, alerts, alerts == 1 ? "" : "s");
    report_death(supervisor, "analyser_died", detail);
    if (supervisor->setup.config->broker)
        log_warning("the proxy has ended with it, so the command has no network from here on");
    if (supervisor->inspector_death)
        supervisor_add_gap(supervisor, "inspector_died", supervisor->inspector_death);
    if (supervisor->helper_death)
        supervisor_add_gap(supervisor, "output_helper_died", supervisor->helper_death);
}

static void restart_analyser(struct supervisor *supervisor)
{
    struct analyser_link *link = &supervisor->analyser;
    if (!worker_may_restart(&link->worker))
        return;
    if (analyser_link_start(link, &supervisor->setup, true)) {
        supervisor->deaths++;
        return;
    }
    for (enum order phase = 0; phase < ORDERS; phase++) {
        if (supervisor->phases >> phase & 1)
            analyser_link_send(link, (struct ipc_message){.type = phase});
    }
}

/*
 * A new analyser does not know the secrets that the old one learned. An enforced command may still
 * hold them, so its network stays closed. A monitor cannot end its sandboxes, and opens it again.
 */
static void finish_resuming(struct supervisor *supervisor)
{
    const struct watch_setup *setup = &supervisor->setup;
    supervisor->resuming = false;
    if (setup->plan.command && setup->enforcer)
        log_warning("the command has no network from here on, and its output is withheld");
    else
        set_unread(supervisor, false);
}

static void tend_analyser(struct supervisor *supervisor, const struct pollfd *ready)
{
    struct analyser_link *link = &supervisor->analyser;
    bool lives = analyser_link_work(link, ready);
    bool is_needed = supervisor->phases && !link->answered[ORDER_FINISH];
    if (!lives && is_needed)
        on_analyser_death(supervisor);
    if (!link->worker.pid && is_needed)
        restart_analyser(supervisor);
    else if (link->worker.pid && supervisor->resuming && link->answered[ORDER_BEGIN])
        finish_resuming(supervisor);
}

static void revive_helper(struct supervisor *supervisor)
{
    char *how = helper_revive(supervisor->setup.links.helper);
    if (!how)
        return;
    free(supervisor->helper_death);
    supervisor->helper_death = how;
    report_death(supervisor, "output_helper_died", how);
}

/* Time is counted in upkeeps, so that it stands still while a shell has stopped the whole job. */
static void end_stalled_analyser(struct supervisor *supervisor)
{
    const struct analyser_link *link = &supervisor->analyser;
    uint64_t activity = link->progress->rounds + link->services_run;
    supervisor->idle_upkeeps = activity == supervisor->activity ? supervisor->idle_upkeeps + 1 : 0;
    supervisor->activity = activity;
    if (supervisor->idle_upkeeps < STALL_MS / UPKEEP_MS)
        return;
    log_warning("%s has done nothing for %d s", ANALYSER_NAME, STALL_MS / 1000);
    supervisor->idle_upkeeps = 0;
    worker_signal(&link->worker, SIGKILL);
}

static void do_upkeep(struct supervisor *supervisor)
{
    const struct watch_setup *setup = &supervisor->setup;
    setup->sensor->loader->maintain(setup->sensor);
    if (setup->inspector)
        inspector_work(setup->inspector);
    revive_helper(supervisor);
    if (supervisor->phases)
        end_stalled_analyser(supervisor);
    supervisor->upkeep_due = clock_deadline(UPKEEP_MS * MILLISECOND);
}

bool supervisor_step(struct supervisor *supervisor, int fd)
{
    struct inspector *inspector = supervisor->setup.inspector;
    enum {
        OTHER,
        INSPECTOR,
        HELPER,
        ANALYSER
    };
    struct pollfd sources[ANALYSER + ANALYSER_LINK_FDS] = {
        [OTHER] = {fd, POLLIN, 0},
        [INSPECTOR] = {inspector ? inspector_fd(inspector) : -1, POLLIN, 0},
        [HELPER] = {helper_watch_fd(supervisor->setup.links.helper), POLLIN, 0},
    };
    analyser_link_plan_wait(&supervisor->analyser, sources + ANALYSER);
    poll(sources, ARRAY_SIZE(sources), UPKEEP_MS);

    tend_analyser(supervisor, sources + ANALYSER);
    if (sources[INSPECTOR].revents)
        inspector_work(inspector);
    if (sources[HELPER].revents)
        revive_helper(supervisor);
    if (clock_read(CLOCK_MONOTONIC) >= supervisor->upkeep_due)
        do_upkeep(supervisor);
    return sources[OTHER].revents;
}

static int await_answer(struct supervisor *supervisor, enum order order)
{
    const struct analyser_link *link = &supervisor->analyser;
    for (unsigned deaths = supervisor->deaths; !link->answered[order];) {
        if (!link->worker.pid || supervisor->deaths != deaths)
            return -ECHILD;
        supervisor_step(supervisor, -1);
    }
    return link->results[order];
}

int supervisor_ask(struct supervisor *supervisor, struct ipc_message order)
{
    analyser_link_send(&supervisor->analyser, order);
    return await_answer(supervisor, order.type);
}

void supervisor_enter_phase(struct supervisor *supervisor, enum order phase)
{
    supervisor->phases |= 1U << phase;
    analyser_link_send(&supervisor->analyser, (struct ipc_message){.type = phase});
}

static int start_analyser(struct supervisor *supervisor)
{
    struct analyser_link *link = &supervisor->analyser;
    int err = analyser_link_start(link, &supervisor->setup, false);
    if (err)
        return err;
    /* The proxy ends with this analyser, since a later one would not know the decoys. */
    close_fd(&supervisor->setup.proxy.link);
    err = await_answer(supervisor, ORDER_SET_UP);
    if (link->answered[ORDER_SET_UP])
        return err;
    _cleanup_free_ char *how = worker_describe_end(&link->worker);
    return log_error(err, "%s before the watch began", how);
}

int supervisor_start(struct supervisor *supervisor, struct strings *environment)
{
    struct watch_setup *setup = &supervisor->setup;
    struct sensor *sensor = setup->sensor;
    int err = setup->inspector ? inspector_await_start(setup->inspector) : 0;
    if (err)
        return err;
    sensor->loader->prepare(sensor, environment);
    services_offer_all(setup);
    err = start_analyser(supervisor) ?: sensor->loader->attach(sensor);
    if (!err && setup->enforcer)
        err = enforcer_start(setup->enforcer);
    if (err)
        return err;
    array_each(effect, &sensor->refusals)
        supervisor_add_gap(supervisor, "hook_refused", *effect);
    supervisor_enter_phase(supervisor, ORDER_BEGIN);
    await_answer(supervisor, ORDER_BEGIN);
    return 0;
}

int supervisor_set_rules(struct supervisor *supervisor, struct ruleset **ruleset)
{
    struct watch_setup *setup = &supervisor->setup;
    ruleset_free(&setup->ruleset);
    setup->ruleset = take_ptr(*ruleset);

    struct ipc_message order = {.type = ORDER_RELOAD};
    struct rules_fact loaded = ruleset_fact(setup->ruleset);
    array_each(text, &loaded.files)
        ipc_add_string(&order, *text);
    /* An analyser that dies first is followed by one that inherits the new rules. */
    int err = supervisor_ask(supervisor, order);
    return err == -ECHILD ? 0 : err;
}

int supervisor_finish(struct supervisor *supervisor, int status)
{
    const struct analyser_link *link = &supervisor->analyser;
    unsigned last_death = supervisor->deaths + FINISH_ATTEMPTS;
    do_upkeep(supervisor);
    worker_signal(&link->worker, SIGCONT);
    proxy_process_finish(&supervisor->setup.proxy);
    while (supervisor->deaths < last_death) {
        if (!link->worker.pid) {
            supervisor_step(supervisor, -1);
            continue;
        }
        int err =
            supervisor_ask(supervisor, (struct ipc_message){ORDER_FINISH, .numbers = {status}});
        if (link->answered[ORDER_FINISH])
            return err;
    }
    return log_error(ECHILD, "verdict: inconclusive, since no analyser lived to give one");
}

void supervisor_free(struct supervisor **supervisor)
{
    struct supervisor *taken = take_ptr(*supervisor);
    if (!taken)
        return;
    const struct analyser_link *link = &taken->analyser;
    taken->phases = 0;
    if (link->worker.pid && !link->answered[ORDER_FINISH])
        supervisor_ask(taken, (struct ipc_message){.type = ORDER_QUIT});
    log_set_sink(NULL, NULL);
    analyser_link_close(&taken->analyser);
    watch_setup_close(&taken->setup);
    services_withdraw();
    free(taken->inspector_death);
    free(taken->helper_death);
    free(taken);
}
