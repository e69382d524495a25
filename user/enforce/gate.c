#include "enforce/gate.h"

struct gate {
    struct egress_control control;
    struct enforcer *enforcer;
    const struct engine *engine;
};

static bool is_held(const struct socket_hold *hold)
{
    return hold->write.write.hold != 0;
}

static void cut_if_leaking(struct gate *gate, struct socket_hold *hold)
{
    if (!hold->leaks || hold->is_cut || !is_held(hold))
        return;
    enforcer_cut(gate->enforcer, &hold->write);
    hold->is_cut = true;
}

static struct send_ruling judge_send(void *context, struct socket_hold *hold,
                                     const struct fact *send, bool is_tls_plaintext)
{
    struct gate *gate = context;
    if (hold->is_cut)
        return (struct send_ruling){.blocked = true};

    /* A request to an allowed proxy is denied if the proxy's target is not allowed too. */
    bool denied = is_held(hold) && send->send.target && !engine_allows_target(gate->engine, send);
    if (is_held(hold) || is_tls_plaintext)
        hold->leaks |= denied || engine_send_is_leak(gate->engine, send);
    cut_if_leaking(gate, hold);
    return (struct send_ruling){.blocked = hold->leaks, .target_denied = denied};
}

/* The observer has read a whole write. Cuts or releases the socket, unless more is needed first. */
static void on_write_read(void *context, struct socket_hold *hold, bool expects_more)
{
    struct gate *gate = context;
    cut_if_leaking(gate, hold);
    if (!is_held(hold) || (expects_more && !hold->is_cut))
        return;
    if (!hold->is_cut)
        enforcer_release(gate->enforcer, &hold->write);
    hold->write.write.hold = 0;
}

/*
 * The kernel dropped a packet without failing the call. TCP would retransmit it again and again, so
 * the connection is cut. In a dry run no call fails, and all that follows would have been blocked.
 */
static void on_blocked(void *context, struct socket_hold *hold, const struct event *block)
{
    struct gate *gate = context;
    bool has_failed = block->write.error && !enforcer_is_dry_run(gate->enforcer);
    if (block->write.channel.kind != CHANNEL_TCP || has_failed)
        return;
    enforcer_cut(gate->enforcer, block);
    hold->is_cut = true;
}

static void on_resolver(void *context, const struct address *address)
{
    struct gate *gate = context;
    enforcer_trust_resolver(gate->enforcer, address);
}

static void on_search_domains(void *context, const struct table *domains)
{
    struct gate *gate = context;
    enforcer_search_domains(gate->enforcer, domains);
}

/* libc asks no resolver for a name in the hosts file, so no DNS answer will open its address. */
static void on_host(void *context, const char *name, const struct address *address)
{
    struct gate *gate = context;
    enforcer_open_address(gate->enforcer, name, address);
}

static void on_container(void *context, uint64_t cgroup, const struct container *container)
{
    struct gate *gate = context;
    enforcer_add_container(gate->enforcer, cgroup, container);
}

void gate_set_rules(struct gate *gate, const struct rules *rules, struct observer *observer)
{
    enforcer_allow(gate->enforcer, rules);
    if (observer)
        observer_repeat_findings(observer);
    enforcer_close_rest(gate->enforcer);
}

struct gate *gate_new(struct enforcer *enforcer, const struct engine *engine,
                      const struct rules *rules)
{
    struct gate *gate = xalloc(sizeof(*gate));
    gate->control = (struct egress_control){
        .judge_send = judge_send,
        .write_read = on_write_read,
        .blocked = on_blocked,
        .resolver_found = on_resolver,
        .search_domains_found = on_search_domains,
        .host_found = on_host,
        .container_found = on_container,
        .context = gate,
    };
    gate->enforcer = enforcer;
    gate->engine = engine;
    gate_set_rules(gate, rules, NULL);
    return gate;
}

void gate_free(struct gate **gate)
{
    free(take_ptr(*gate));
}

const struct egress_control *gate_egress_control(struct gate *gate)
{
    return &gate->control;
}
