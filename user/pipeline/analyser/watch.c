/* Builds the pipeline, and changes its rules. loop.c drives it. */
#include "pipeline/analyser/watch.h"

#include <limits.h>
#include <sodium.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "pipeline/analyser/unset_secrets.h"

void watch_emit(struct watch *watch, const struct fact *fact)
{
    const struct watch_setup *setup = watch->setup;
    watch->time = MAX(watch->time, fact->time);
    if (watch->recorder)
        trace_writer_add(watch->recorder, fact);
    if (setup->rolling)
        rolling_add(setup->rolling, fact);
    live_sandboxes_update(watch->live, fact);
    unset_secrets_add_fact(&watch->unset_secrets, fact);
    output_fact(watch->output, fact);
    learner_add_fact(setup->learner, watch->engine, fact);
    engine_feed(watch->engine, fact);
}

/* In a dry run the observer and the gate work as under enforcement, but nothing was blocked. */
static struct fact as_dry_run(const struct fact *fact)
{
    struct fact told = *fact;
    bool has_ruling =
        fact->type == FACT_SEND || fact->type == FACT_SENT || fact->type == FACT_BLOCK;
    if (has_ruling && fact->send.blocked) {
        told.send.blocked = false;
        told.send.would_block = true;
        told.send.error = fact->send.error == EPERM ? 0 : fact->send.error;
    }
    return told;
}

/*
 * `credtrace stop` runs inside the job that it ends, and connects to a control socket outside the
 * watch. That is no handoff of work, so it is not reported as one.
 */
static void on_fact(const struct fact *fact, void *context)
{
    struct watch *watch = context;
    const struct gap_fact *gap = &fact->gap;
    bool asks_a_watch = fact->type == FACT_GAP && text_equal(gap->cause, "handoff") &&
                        gap->detail &&
                        control_is_bound_at(watch->setup->config->runtime_directory, gap->detail);
    if (asks_a_watch)
        return;
    if (watch->setup->config->dry_run) {
        struct fact told = as_dry_run(fact);
        watch_emit(watch, &told);
    } else {
        watch_emit(watch, fact);
    }
}

static void on_alert(const struct alert *alert, void *context)
{
    struct watch *watch = context;
    findings_add_alert(&watch->options.progress->findings, alert);
    learner_add_alert(watch->setup->learner, alert);
    watch->options.before_alert(watch->options.context);
    output_alert(watch->output, alert);
    if (watch->setup->rolling)
        rolling_request_save(watch->setup->rolling);
}

static void on_summary(const struct summary *summary, void *context)
{
    struct watch *watch = context;
    findings_add_summary(&watch->options.progress->findings, summary);
    output_summary(watch->output, summary);
}

static int open_outputs(struct watch *watch)
{
    const struct watch_config *config = watch->setup->config;
    struct output_options options = config->output;
    options.links = &watch->setup->links;
    options.append |= watch->options.resumes;
    int err = output_new(&watch->output, &options);
    if (err || !config->record)
        return err;
    if (!watch->options.resumes)
        return trace_writer_new(&watch->recorder, config->record, false);
    /* A compressed stream cannot be taken up by another process. A replay admits to the cut. */
    log_warning("trace %s ends where the analyser died", config->record);
    return 0;
}

static void open_engine(struct watch *watch)
{
    const struct watch_setup *setup = watch->setup;
    struct engine_handler handler = {.alert = on_alert, .summary = on_summary, .context = watch};
    watch->engine = engine_new(setup->ruleset->rules, &handler);
    if (setup->proxy.link >= 0)
        watch->brokering = brokering_new(watch);
    if (!setup->enforcer)
        return;
    watch->gate = gate_new(setup->enforcer, watch->engine, setup->ruleset->rules);
    array_each(peer, &setup->peers)
        enforcer_keep_open(setup->enforcer, peer->name, &peer->address);
}

static const struct egress_control *egress_control(const struct watch *watch)
{
    if (watch->brokering)
        return brokering_egress_control(watch->brokering);
    return watch->gate ? gate_egress_control(watch->gate) : NULL;
}

static int open_observer(struct watch *watch)
{
    const struct watch_setup *setup = watch->setup;
    uint8_t key[FINGERPRINT_KEY_SIZE];
    int err = key_for_watch(&setup->key, setup->key_store, key);
    if (err)
        return err;
    struct observer_options options = {
        .rules = setup->ruleset->rules,
        .sensor = setup->sensor,
        .fingerprint_key = key,
        .sandbox = setup->sandbox,
        .sandbox_type = setup->plan.sandbox_type,
        .has_runner = setup->plan.job && setup->plan.scope == SCOPE_CHILDREN,
        .follows_containers = setup->plan.follows_containers,
        .masks_output = setup->plan.command && setup->config->enforce,
        .is_brokered = watch->brokering != NULL,
        .keeps_labels = setup->learner != NULL,
        .handler = on_fact,
        .egress = egress_control(watch),
        .context = watch,
    };
    err = observer_new(&watch->observer, &options);
    sodium_memzero(key, sizeof(key));
    return err;
}

static void emit_rules(struct watch *watch, const struct ruleset *ruleset)
{
    struct fact fact = {.type = FACT_RULES, .time = watch->time, .rules = ruleset_fact(ruleset)};
    watch_emit(watch, &fact);
}

static void emit_start(struct watch *watch)
{
    const struct watch_setup *setup = watch->setup;
    char own[HOST_NAME_MAX + 1] = "";
    gethostname(own, sizeof(own) - 1);
    const char *name = setup->config->host_name ?: own;
    _cleanup_(buffer_free) struct buffer host = {0};
    text_add_valid(&host, name, strlen(name));

    struct fact fact = {
        .type = FACT_START,
        .time = observer_tick(watch->observer, clock_read(CLOCK_BOOTTIME)),
        .start = {.mode = setup->plan.mode,
                  .sensor = setup->sensor->name,
                  .version = CREDTRACE_VERSION,
                  .host = buffer_text(&host),
                  .id = setup->id,
                  .enforce = config_blocks(setup->config),
                  .dry_run = setup->config->dry_run,
                  .broker = watch_is_brokered(setup)},
    };
    watch_emit(watch, &fact);
    emit_rules(watch, setup->ruleset);
}

static void repeat_warnings(const struct rules *rules)
{
    array_each(home, &rules->homes) {
        if (home->warning)
            log_warning("a rule file has a home that is not reviewed: %s", home->warning);
    }
}

static int learn_from_caller(struct watch *watch, const struct caller *caller)
{
    const struct watch_setup *setup = watch->setup;
    char *const *command = setup->plan.command;
    if (watch->brokering)
        brokering_expect_secrets(watch->brokering);
    observer_prepare(watch->observer, &caller->environment, command ?: (char *[]){NULL},
                     setup->directory, caller->uid, caller->gid);
    if (caller->environment_lost)
        watch_add_gap(watch, "environment_lost",
                      "sudo replaced itself, and with it the variables that its caller exported");
    if (command && !watch->options.resumes)
        unset_secrets_find(&watch->unset_secrets, &setup->config->rules.secret_env,
                           &caller->environment);
    return watch->brokering ? brokering_issue_decoys(watch->brokering) : 0;
}

int watch_new(struct watch **out, struct watch_setup *setup, const struct watch_options *options)
{
    struct watch *watch = *out = xalloc(sizeof(*watch));
    *watch = (struct watch){setup, *options, .live = live_sandboxes_new()};
    int err = open_outputs(watch);
    if (err)
        return err;
    open_engine(watch);
    err = open_observer(watch);
    if (err)
        return err;
    emit_start(watch);
    repeat_warnings(setup->ruleset->rules);
    if (setup->plan.lease_sources && watch->brokering)
        watch->leasing = brokering_serve_leases(watch->brokering);
    if (setup->ruleset->rules->grants.count && !watch_is_brokered(setup))
        log_warning("grants narrow requests only under a broker: here, they only allow their "
                    "hosts");
    return setup->plan.caller ? learn_from_caller(watch, setup->plan.caller) : 0;
}

int watch_reload(struct watch *watch, const struct strings *files)
{
    struct watch_setup *setup = watch->setup;
    struct rule_sources flags = setup->config->rules;
    flags.paths = (struct strings){0};
    struct rules_fact texts = {.files = {(const char *const *)files->items, files->count}};
    struct ruleset *next;
    int err = ruleset_new(&next, &flags, &texts);
    if (err)
        return err;

    /* In the order of a replay, which changes rules once the engine has had the fact. */
    emit_rules(watch, next);
    engine_set_rules(watch->engine, next->rules);
    observer_set_rules(watch->observer, next->rules);
    if (watch->gate)
        gate_set_rules(watch->gate, next->rules, watch->observer);
    ruleset_free(&setup->ruleset);
    setup->ruleset = next;
    return 0;
}

void watch_free(struct watch **watch)
{
    struct watch *taken = take_ptr(*watch);
    if (!taken)
        return;
    brokering_free(&taken->brokering);
    observer_free(&taken->observer);
    gate_free(&taken->gate);
    engine_free(&taken->engine);
    trace_writer_free(&taken->recorder);
    output_free(&taken->output);
    live_sandboxes_free(&taken->live);
    strings_free(&taken->unset_secrets);
    free(taken);
}
