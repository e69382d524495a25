#include "pipeline/analyser/analyser.h"

#include <malloc.h>
#include <unistd.h>

#include "base/guarded.h"
#include "base/log.h"
#include "enforce/relay/tty.h"
#include "pipeline/analyser/watch.h"
#include "privsep/service.h"

/* How long a stopped command's last output may take to reach its reader. */
#define LAST_OUTPUT SECOND
#define DRAIN_POLL_MS 5

struct analyser {
    struct analyser_start start;
    struct watch *watch;
    struct relay *relay;
    bool begun;
    bool shares_terminal; /* a command is running, and alerts go to its terminal */
    bool held;            /* alerts are waiting for the screen */
    uint64_t drain_until; /* CLOCK_MONOTONIC, while ORDER_DRAIN_OUTPUT waits for its answer; or 0 */
    bool ending_output;   /* ORDER_END_OUTPUT does */
};

static void answer(const struct analyser *analyser, enum order order, int result)
{
    ipc_send(analyser->start.orders, &(struct ipc_message){.type = order, .result = result});
}

/* Freeing the watch wipes its secrets, and writes out what the outputs still hold. */
static _Noreturn void leave(struct analyser *analyser, enum order order, int result)
{
    struct sensor *sensor = analyser->start.setup->sensor;
    relay_free(analyser->relay);
    watch_free(&analyser->watch);
    sensor->source->close(sensor);
    answer(analyser, order, result);
    _exit(result ? EXIT_TROUBLE : 0);
}

static bool screen_is_taken(const struct analyser *analyser)
{
    return analyser->shares_terminal && tty_is_taken(relay_screen(analyser->relay));
}

static void hold_for_screen(void *context)
{
    struct analyser *analyser = context;
    if (analyser->held || !screen_is_taken(analyser))
        return;
    analyser->held = true;
    output_hold(analyser->watch->output, true);
}

static _Noreturn void finish(struct analyser *analyser, int status)
{
    analyser->shares_terminal = false;
    int spoiled = relay_check(analyser->relay);
    relay_free(analyser->relay);
    leave(analyser, ORDER_FINISH, watch_finish(analyser->watch, status) ?: spoiled);
}

static void obey(struct analyser *analyser, const struct ipc_message *order)
{
    struct watch *watch = analyser->watch;
    _cleanup_(strings_free) struct strings texts = {0};
    ipc_get_strings(order, &texts);
    switch (order->type) {
    case ORDER_BEGIN:
        if (!watch->setup->plan.command)
            observer_survey(watch->observer);
        analyser->begun = true;
        answer(analyser, ORDER_BEGIN, 0);
        break;
    case ORDER_COMMAND_STARTED:
        analyser->shares_terminal = isatty(STDERR_FILENO);
        relay_start_keys(analyser->relay);
        break;
    case ORDER_COMMAND_ENDED:
        analyser->shares_terminal = false;
        break;
    case ORDER_DRAIN_OUTPUT:
        analyser->drain_until = clock_deadline(LAST_OUTPUT);
        break;
    case ORDER_END_OUTPUT:
        relay_end(analyser->relay);
        analyser->ending_output = true;
        break;
    case ORDER_LOG:
        log_pass_on(order->numbers[0], buffer_text(&order->data));
        break;
    case ORDER_GAP:
        watch_add_gap(watch, texts.items[0], texts.items[1]);
        break;
    case ORDER_REOPEN:
        output_reopen(watch->output);
        break;
    case ORDER_RELOAD:
        answer(analyser, ORDER_RELOAD, watch_reload(watch, &texts));
        break;
    case ORDER_FINISH:
        finish(analyser, (int)order->numbers[0]);
    default:
        leave(analyser, ORDER_QUIT, 0);
    }
}

/* Without a supervisor the hooks are gone, so all that is left is to say so. */
static void take_order(struct analyser *analyser)
{
    _cleanup_(ipc_message_free) struct ipc_message order = {0};
    if (ipc_receive(analyser->start.orders, &order)) {
        watch_add_gap(analyser->watch, "supervisor_died", "the watch ended here");
        finish(analyser, -1);
    }
    obey(analyser, &order);
}

static void give_due_answers(struct analyser *analyser)
{
    uint64_t until = analyser->drain_until;
    if (until && (relay_is_drained(analyser->relay) || clock_read(CLOCK_MONOTONIC) >= until)) {
        analyser->drain_until = 0;
        answer(analyser, ORDER_DRAIN_OUTPUT, 0);
    }
    if (analyser->ending_output && relay_is_done(analyser->relay)) {
        analyser->ending_output = false;
        answer(analyser, ORDER_END_OUTPUT, 0);
    }
    struct control *control = analyser->watch->setup->control;
    if (control && control->stopper >= 0) {
        struct ipc_message stop = {.type = ORDER_AWAIT_STOP, .fd = control->stopper};
        ipc_send(analyser->start.orders, &stop);
        close_fd(&control->stopper);
    }
}

static void wait_for_work(struct analyser *analyser)
{
    struct pollfd sources[1 + RELAY_LANES] = {{.fd = analyser->start.orders, .events = POLLIN}};
    int milliseconds = relay_plan_wait(analyser->relay, sources + 1);
    if (analyser->drain_until)
        milliseconds = MIN(milliseconds, DRAIN_POLL_MS);
    watch_wait(analyser->watch, sources, ARRAY_SIZE(sources), milliseconds);
    if (sources[0].revents)
        take_order(analyser);
}

static void step(struct analyser *analyser)
{
    struct relay *relay = analyser->relay;
    hold_for_screen(analyser);
    bool released = analyser->held && !screen_is_taken(analyser);
    relay_take(relay);
    /* The program's last output may be what leaves its screen, and must go first. */
    if (released && relay_is_idle(relay)) {
        analyser->held = false;
        output_hold(analyser->watch->output, false);
    }
    int err = watch_work(analyser->watch);
    if (err)
        leave(analyser, ORDER_QUIT, err);
    relay_pass(relay, analyser->watch->caught_up);
    give_due_answers(analyser);
}

static int confine(const struct analyser_start *start)
{
    struct sensor *sensor = start->setup->sensor;
    fd_list kept = {0};
    *array_push(&kept) = start->orders;
    *array_push(&kept) = start->services;
    watch_setup_list_descriptors(start->setup, &kept);
    confine_descriptors(&kept);
    array_free(&kept);
    watch_setup_release_pipes(start->setup);
    services_connect(start->services);
    return sensor->source->open(sensor) ?: confine_process(CONFINE_ANALYSER, ANALYSER_NAME);
}

static int set_up(struct analyser *analyser)
{
    const struct analyser_start *start = &analyser->start;
    struct watch_options options = {start->progress, start->resumes, hold_for_screen, analyser};
    int err = confine(start);
    if (err)
        return err;
    guarded_pool_enable();
    err = watch_new(&analyser->watch, start->setup, &options);
    if (err)
        return err;
    /* The secrets that an earlier analyser had learned are gone, and so could not be masked. */
    return relay_start(analyser->relay,
                       start->resumes ? NULL : observer_vault(analyser->watch->observer));
}

void analyser_main(const struct analyser_start *start)
{
    struct analyser analyser = {*start, .relay = &start->setup->relay};
    relay_close_entrances(analyser.relay);
    int err = set_up(&analyser);
    if (err)
        leave(&analyser, ORDER_SET_UP, err);
    answer(&analyser, ORDER_SET_UP, 0);
    malloc_trim(0);
    while (!analyser.begun)
        take_order(&analyser);
    for (;;) {
        wait_for_work(&analyser);
        step(&analyser);
    }
}
