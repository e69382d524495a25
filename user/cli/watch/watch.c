/* Builds the pipeline, and changes its rules. loop.c drives it. */
#include "cli/watch/watch.h"

#include <limits.h>
#include <sodium.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/key.h"
#include "cli/overwrite.h"
#include "cli/settings.h"
#include "cli/watch/allowlist.h"
#include "cli/watch/peers.h"
#include "cli/watch/unset.h"

/* Ahead of the work that is watched, which could otherwise outrun the reader of its events. */
#define PRIORITY (-10)

void watch_emit(const struct fact *fact, void *context)
{
    struct watch *watch = context;
    watch->time = MAX(watch->time, fact->time);
    if (watch->recorder)
        trace_writer_add(watch->recorder, fact);
    if (watch->rolling)
        rolling_add(watch->rolling, fact);
    roster_add(watch->roster, fact);
    unset_secrets_add_fact(&watch->unset_secrets, fact);
    output_fact(watch->output, fact);
    learner_add_fact(watch->learner, watch->engine, fact);
    engine_feed(watch->engine, fact);
}

static void on_alert(const struct alert *alert, void *context)
{
    struct watch *watch = context;
    findings_add_alert(&watch->findings, alert);
    learner_add_alert(watch->learner, alert);
    if (watch->plan.before_alert)
        watch->plan.before_alert(watch->plan.context);
    output_alert(watch->output, alert);
    if (watch->rolling)
        rolling_request_save(watch->rolling);
}

static void on_summary(const struct summary *summary, void *context)
{
    struct watch *watch = context;
    findings_add_summary(&watch->findings, summary);
    output_summary(watch->output, summary);
}

static int open_outputs(struct watch *watch)
{
    const char *state = settings.state_directory;
    if (state && mkdir(state, 0700) && errno != EEXIST)
        return log_errno(errno, "cannot create state directory %s", state);
    _cleanup_free_ char *spool = state ? xformat("%s/spool", state) : NULL;
    _cleanup_free_ char *traces = state ? xformat("%s/traces", state) : NULL;

    struct output_options options = settings.output;
    options.spool = spool;
    int err = output_new(&watch->output, &options);
    err = err ?: learner_new(&watch->learner, settings.learn);
    if (!err && settings.record)
        err = trace_writer_new(&watch->recorder, settings.record, false);
    if (!err && traces)
        err = rolling_new(&watch->rolling, &(struct rolling_options){.directory = traces});
    return err;
}

static int open_sensor(struct watch *watch)
{
    struct sensor_options options = watch->plan.sensor;
    bool is_run = text_equal(watch->plan.mode, "run");
    if (settings.sensor == SENSOR_PRELOAD && settings.enforce)
        return log_error(EINVAL, "--enforce needs the eBPF sensor: a program can step around the "
                                 "preload sensor, so it cannot deny anything");
    if (settings.sensor == SENSOR_PRELOAD && !is_run)
        return log_error(EINVAL, "monitor needs the eBPF sensor: the preload sensor sees only "
                                 "what 'credtrace run' starts");

    if (settings.sensor != SENSOR_PRELOAD) {
        options.quiet = is_run && settings.sensor == SENSOR_AUTO && !settings.enforce;
        options.enforce = settings.enforce;
        int err = ebpf_sensor_new(&watch->sensor, &options);
        if (err && err != -ENOTSUP && settings.enforce)
            return log_error(err, "--enforce needs the eBPF sensor: the preload sensor cannot "
                                  "deny anything");
        if (!err || !options.quiet)
            return err;
        log_note("eBPF is not available (%s), so using the preload sensor, which hostile code "
                 "can step around; see 'credtrace doctor'",
                 geteuid() ? "it needs root" : strerror(-err));
    }
    options.quiet = false;
    options.cgroup = NULL;
    return preload_sensor_new(&watch->sensor, &options);
}

/* `credtrace stop` runs inside the job that it ends. To ask a watch hands no work to anyone. */
static void on_observer_fact(const struct fact *fact, void *context)
{
    const struct gap_fact *gap = &fact->gap;
    bool asks_a_watch = fact->type == FACT_GAP && text_equal(gap->cause, "handoff") &&
                        gap->detail && control_is_bound_at(settings.runtime_directory, gap->detail);
    if (!asks_a_watch)
        watch_emit(fact, context);
}

static int open_observer(struct watch *watch)
{
    uint8_t key[FINGERPRINT_KEY_SIZE];
    int keyed = key_load(key, true);
    if (keyed < 0)
        return keyed;
    int opened = watch->sensor->source->open(watch->sensor);
    if (opened)
        return opened;
    watch->enforcer = settings.enforce ? enforcer_new(watch->sensor) : NULL;
    struct engine_handler handler = {.alert = on_alert, .summary = on_summary, .context = watch};
    watch->engine = engine_new(watch->ruleset->rules, &handler);
    if (watch->enforcer)
        watch->gate = gate_new(watch->enforcer, watch->engine, watch->ruleset->rules);
    struct observer_options options = {
        .rules = watch->ruleset->rules,
        .sensor = watch->sensor,
        .fingerprint_key = keyed ? key : NULL,
        .sandbox = watch->sandbox,
        .sandbox_type = watch->plan.sandbox_type,
        .has_runner = watch->plan.job && watch->plan.sensor.scope == SCOPE_CHILDREN,
        .masks_output = watch->plan.masks_output,
        .keeps_labels = settings.learn != NULL,
        .handler = on_observer_fact,
        .egress = watch->gate ? gate_egress_control(watch->gate) : NULL,
        .context = watch,
    };
    int err = observer_new(&watch->observer, &options);
    sodium_memzero(key, sizeof(key));
    return err;
}

static void choose_names(struct watch *watch)
{
    uint8_t random[WATCH_ID_LEN / 2];
    randombytes_buf(random, sizeof(random));
    sodium_bin2hex(watch->id, sizeof(watch->id), random, sizeof(random));
    const char *type = watch->plan.sandbox_type;
    if (type)
        watch->sandbox = xstrdup(settings.sandbox) ?: xformat("%s-%.8s", type, watch->id);
}

static void emit_rules(struct watch *watch, const struct ruleset *ruleset)
{
    struct fact fact = {.type = FACT_RULES, .time = watch->time, .rules = ruleset_fact(ruleset)};
    watch_emit(&fact, watch);
}

static void emit_start(struct watch *watch)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof(name) - 1);
    _cleanup_(buffer_free) struct buffer host = {0};
    text_add_valid(&host, name, strlen(name));

    struct fact fact = {
        .type = FACT_START,
        .time = observer_tick(watch->observer, clock_read(CLOCK_BOOTTIME)),
        .start = {.mode = watch->plan.mode,
                  .sensor = watch->sensor->name,
                  .version = CREDTRACE_VERSION,
                  .host = buffer_text(&host),
                  .id = watch->id,
                  .enforce = settings.enforce},
    };
    watch_emit(&fact, watch);
    emit_rules(watch, watch->ruleset);
}

static void repeat_warnings(const struct rules *rules)
{
    array_each(home, &rules->homes) {
        if (home->warning)
            log_warning("a rule file has a home that is not reviewed: %s", home->warning);
    }
}

int watch_new(struct watch **out, const struct watch_plan *plan, struct ruleset **ruleset)
{
    if (sodium_init() < 0)
        return log_error(EIO, "cannot start libsodium");
    _cleanup_(watch_free) struct watch *watch = xalloc(sizeof(*watch));
    watch->plan = *plan;
    watch->ruleset = take_ptr(*ruleset);
    watch->roster = roster_new();
    choose_names(watch);
    if (settings.enforce)
        allowlist_check(&watch->ruleset->rules->allow);
    named_peer_list peers = {0};
    if (settings.enforce && plan->sensor.scope == SCOPE_CGROUP)
        peers_find_allowed(plan->sensor.cgroup, watch->ruleset->rules, &peers);

    int err = overwrite_check(NULL, (struct named_path){0});
    err = err ?: open_outputs(watch) ?: open_sensor(watch) ?: open_observer(watch);
    for (size_t i = 0; !err && i < peers.count; i++)
        enforcer_keep_open(watch->enforcer, peers.items[i].name, &peers.items[i].address);
    array_free(&peers);
    if (err)
        return err;
    emit_start(watch);
    repeat_warnings(watch->ruleset->rules);
    *out = take_ptr(watch);
    return 0;
}

bool watch_uses_ebpf(const struct watch *watch)
{
    return text_equal(watch->sensor->name, "ebpf");
}

/* Only a job cannot do without it: nothing else could end one with a verdict. */
static int open_control(struct watch *watch)
{
    if (!watch_uses_ebpf(watch))
        return 0;
    int err = control_new(&watch->control, settings.runtime_directory, watch->id);
    if (err && watch->plan.job)
        return log_errno(err, "cannot listen in %s", settings.runtime_directory);
    if (err)
        log_line(watch->sandbox ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING, -err,
                 "'credtrace revoke' will not find this watch: cannot listen in %s",
                 settings.runtime_directory);
    return 0;
}

void watch_raise_priority(void)
{
    if (getpriority(PRIO_PROCESS, 0) > PRIORITY && setpriority(PRIO_PROCESS, 0, PRIORITY))
        log_debug("cannot raise credtrace's priority");
}

void watch_prepare(struct watch *watch, const struct caller *caller, char *const *args)
{
    _cleanup_free_ char *directory = getcwd(NULL, 0);
    observer_prepare(watch->observer, &caller->environment, args, directory ?: "/", caller->uid,
                     caller->gid);
    if (caller->environment_lost)
        watch_add_gap(watch, "environment_lost",
                      "sudo replaced itself, and with it the variables that its caller exported");
}

int watch_start(struct watch *watch, const char *command, struct strings *environment)
{
    int err =
        open_control(watch) ?: watch->sensor->loader->attach(watch->sensor, command, environment);
    return err || !watch->enforcer ? err : enforcer_start(watch->enforcer);
}

int watch_reload(struct watch *watch)
{
    output_reopen(watch->output);
    struct ruleset *next;
    int err = ruleset_new(&next, NULL);
    if (err) {
        log_warning("the rules were not reloaded: the old ones stay in force");
        return err;
    }
    /* In the order of a replay, which changes rules once the engine has had the fact. */
    emit_rules(watch, next);
    engine_set_rules(watch->engine, next->rules);
    observer_set_rules(watch->observer, next->rules);
    if (watch->gate)
        gate_set_rules(watch->gate, next->rules, watch->observer);
    ruleset_free(&watch->ruleset);
    watch->ruleset = next;
    log_note("reloaded the rules");
    return 0;
}

void watch_free(struct watch **watch)
{
    struct watch *taken = take_ptr(*watch);
    if (!taken)
        return;
    control_free(&taken->control);
    observer_free(&taken->observer);
    gate_free(&taken->gate);
    enforcer_free(&taken->enforcer);
    sensor_free(&taken->sensor);
    engine_free(&taken->engine);
    learner_free(&taken->learner);
    rolling_free(&taken->rolling);
    trace_writer_free(&taken->recorder);
    output_free(&taken->output);
    roster_free(&taken->roster);
    ruleset_free(&taken->ruleset);
    strings_free(&taken->unset_secrets);
    free(taken->sandbox);
    free(taken);
}
