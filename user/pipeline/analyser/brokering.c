#include "pipeline/analyser/brokering.h"

#include "base/log.h"
#include "broker/decoy/decoys.h"
#include "broker/detect/detector.h"
#include "broker/grants/grants.h"
#include "pipeline/analyser/leasing.h"
#include "pipeline/analyser/watch.h"

struct brokering {
    struct watch *watch;
    struct broker_link *link;
    struct tap_detector *detector;
    struct decoys *decoys; /* one of these two is NULL */
    struct leasing *leasing;
    bool is_over; /* the proxy has ended, or has died */
};

static void on_end(_unused_ struct slice record, void *context)
{
    struct brokering *brokering = context;
    brokering->is_over = true;
}

static void on_log(struct slice record, _unused_ void *context)
{
    uint8_t level;
    if (record_take(&record, &level, sizeof(level)))
        log_line(MIN(level, LOG_LEVEL_ERROR), 0, "%.*s", (int)MIN(record.len, LOG_MESSAGE_MAX),
                 record.data);
}

static void start_learning(const struct brokering *brokering, const struct watch_setup *setup)
{
    learner_set_folders(setup->learner, caller_variable(setup->plan.caller, "HOME"),
                        setup->directory);
    grants_learn_from(brokering->link, setup->learner);
    if (!setup->ruleset->rules->allow.count)
        log_warning("no host is allowed, so --learn lets the command reach every public host, and "
                    "attaches each credential at all of its homes: learn only from a job that you "
                    "trust");
}

struct brokering *brokering_new(struct watch *watch)
{
    struct watch_setup *setup = watch->setup;
    struct brokering *brokering = xalloc(sizeof(*brokering));
    brokering->watch = watch;
    brokering->link = broker_link_new(take_fd(setup->proxy.link));
    brokering->detector = tap_detector_new(brokering->link, watch->engine);
    broker_link_handle(brokering->link, RECORD_END, on_end, brokering);
    broker_link_handle(brokering->link, RECORD_LOG, on_log, NULL);
    if (setup->learner)
        start_learning(brokering, setup);
    return brokering;
}

void brokering_free(struct brokering **brokering)
{
    struct brokering *taken = take_ptr(*brokering);
    if (!taken)
        return;
    decoys_free(&taken->decoys);
    leasing_free(&taken->leasing);
    tap_detector_free(&taken->detector);
    broker_link_free(&taken->link);
    free(taken);
}

const struct egress_control *brokering_egress_control(const struct brokering *brokering)
{
    return tap_detector_egress_control(brokering->detector);
}

struct leasing *brokering_serve_leases(struct brokering *brokering)
{
    tap_detector_start(brokering->detector, brokering->watch->observer);
    return brokering->leasing = leasing_new(brokering->watch, brokering->link);
}

void brokering_expect_secrets(struct brokering *brokering)
{
    const struct watch *watch = brokering->watch;
    const struct watch_setup *setup = watch->setup;
    tap_detector_start(brokering->detector, watch->observer);
    brokering->decoys = decoys_new(&(struct decoy_options){
        .rules = setup->ruleset->rules,
        .observer = watch->observer,
        .engine = watch->engine,
        .link = brokering->link,
        .sandbox = setup->sandbox,
        .pass = &setup->config->pass,
        .environment = &setup->plan.caller->environment,
        .args = setup->plan.command,
        .directory = setup->directory,
        .uid = setup->plan.caller->uid,
        .gid = setup->plan.caller->gid,
        .learns = setup->learner != NULL,
    });
}

int brokering_issue_decoys(struct brokering *brokering)
{
    _cleanup_(sandbox_view_free) struct sandbox_view view = {0};
    int err = decoys_issue(brokering->decoys, &view);
    if (err)
        return err;
    err = sandbox_view_deliver(&view);
    return err ? log_errno(err, "cannot hand the decoys to the sandbox") : 0;
}

int brokering_revoke(struct brokering *brokering)
{
    return brokering->is_over ? 0 : tap_detector_revoke(brokering->detector);
}

struct pollfd brokering_plan_wait(struct brokering *brokering)
{
    if (!brokering || brokering->is_over)
        return (struct pollfd){.fd = -1};
    short events = POLLIN | (broker_link_flush(brokering->link) ? POLLOUT : 0);
    return (struct pollfd){broker_link_socket(brokering->link), events, 0};
}

static void give_up(struct brokering *brokering, const char *how)
{
    brokering->is_over = true;
    log_warning("%s, so %s from here on", how,
                brokering->leasing ? "no lease is served" : "the command has no network");
    watch_add_gap(brokering->watch, "proxy_died", how);
}

bool brokering_read(struct brokering *brokering)
{
    if (!brokering || brokering->is_over)
        return false;
    if (broker_link_read(brokering->link))
        give_up(brokering, PROXY_NAME " died");
    return !brokering->is_over;
}

void brokering_work(struct brokering *brokering)
{
    if (!brokering)
        return;
    if (!brokering->is_over && broker_link_dispatch(brokering->link))
        give_up(brokering, PROXY_NAME " sent a malformed record");
    tap_detector_catch_up(brokering->detector, brokering->is_over);
}

void brokering_tick(struct brokering *brokering)
{
    if (brokering && brokering->decoys)
        decoys_tick(brokering->decoys);
}
