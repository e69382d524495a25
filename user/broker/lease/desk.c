#include "broker/lease/desk.h"

#include "base/clock.h"
#include "base/text.h"
#include "broker/lease/records.h"

/* Clients differ in the letter case that they look for. */
static const char *const proxy_variables[] = {"HTTPS_PROXY", "HTTP_PROXY", "https_proxy",
                                              "http_proxy"};
static const char *const fixed_variables[] = {
    "NO_PROXY=localhost,127.0.0.1,::1", /* the sandbox's loopback is its own */
    "no_proxy=localhost,127.0.0.1,::1",
    "NODE_USE_ENV_PROXY=1", /* or else Node's fetch honours none of these */
};

struct desk_request {
    struct lease_desk *desk;
    uint64_t ticket;
    char *id;
    struct buffer proxy_url;
    size_t closed;
    struct buffer reply;
    struct json_writer json;
};

static void send_reply(struct desk_request *request)
{
    json_close(&request->json);
    broker_link_send(request->desk->root->link, RECORD_CONTROL, RECORD_PART(request->ticket),
                     slice_of_buffer(&request->reply));
    buffer_free(&request->reply);
    buffer_free(&request->proxy_url);
    free(request->id);
    free(request);
}

/* Takes the sentence over. */
static void send_problem(struct desk_request *request, char *problem)
{
    json_text(&request->json, "problem", problem);
    free(problem);
    send_reply(request);
}

/* Behind a wildcard, the address to give out is the one that this machine reaches the sandbox from.
 */
static struct address address_towards(const struct lease_desk *desk, const char *network)
{
    struct address own = socket_address_host(&desk->listener);
    _cleanup_(hosts_free) struct hosts sandbox = {0};
    if (!address_is_wildcard(&own) || hosts_add(&sandbox, network))
        return own;
    struct address inside = sandbox.items[0].network;
    inside.bytes[sizeof(inside.bytes) - 1] |= sandbox.items[0].bits < 8 * sizeof(inside.bytes);
    struct socket_address peer = socket_address_make(&inside, 1), local = SOCKET_ADDRESS_EMPTY;
    _cleanup_close_ int probe = socket(peer.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    /* To connect a datagram socket only looks up the route, and sends nothing. */
    bool has_route =
        !connect(probe, &peer.any, peer.len) && !getsockname(probe, &local.any, &local.len);
    return has_route ? socket_address_host(&local) : own;
}

static bool make_proxy_url(const struct lease_desk *desk, const struct lease *lease,
                           const char *password, struct buffer *url)
{
    struct slice place = slice_of(desk->url ?: ""), scheme = slice_cut_at(&place, "://");
    scheme = desk->url ? scheme : slice_of(desk->tls_root ? "https" : "http");
    buffer_format(url, "%.*s://%s:%s@", (int)scheme.len, scheme.data, lease->id, password);
    if (desk->url) {
        buffer_add(url, place.data, slice_span_not(place, "/"));
        return true;
    }
    char text[ADDRESS_TEXT_MAX];
    struct address address = address_towards(desk, lease->networks.items[0]);
    format_endpoint(url, address_format(&address, text), socket_address_port(&desk->listener));
    return !address_is_wildcard(&address);
}

static void on_added(const struct store_answer *answer, void *context)
{
    struct desk_request *request = context;
    if (answer->problem)
        return send_problem(request, xformat("%s In case the lease was stored all the same, revoke "
                                             "%s before you try again.",
                                             answer->problem, request->id));
    if (!answer->lease)
        return send_problem(request, xformat("%s has a lease already. Revoke that first, or choose "
                                             "another id.",
                                             request->id));
    struct json_writer *json = &request->json;
    _cleanup_free_ char *authorities =
        xformat("%s%s\n", answer->authorities, request->desk->tls_root ?: "");
    json_text(json, "authorities", authorities);
    json_open_list(json, "variables");
    for (size_t i = 0; i < ARRAY_SIZE(proxy_variables); i++) {
        _cleanup_(buffer_free) struct buffer variable = {0};
        buffer_format(&variable, "%s=%s", proxy_variables[i], request->proxy_url.data);
        json_text(json, NULL, variable.data);
    }
    for (size_t i = 0; i < ARRAY_SIZE(fixed_variables); i++)
        json_text(json, NULL, fixed_variables[i]);
    array_each(variable, &answer->lease->variables)
        json_text(json, NULL, *variable);
    json_close_list(json);
    send_reply(request);
}

static const char *find_unknown_grant(const struct rules *rules, const struct strings *names)
{
    array_each(name, names) {
        bool is_known = false;
        array_each(grant, &rules->grants)
            is_known |= text_equal(grant->name, *name);
        if (!is_known)
            return *name;
    }
    return NULL;
}

static void give_lease(struct desk_request *request, const cJSON *asked)
{
    struct lease_desk *desk = request->desk;
    const struct rules *rules = desk->root->rules;
    _cleanup_(lease_free) struct lease *lease = xalloc(sizeof(*lease));
    lease->id = xstrdup(request->id);
    lease->started = clock_epoch_ms();
    lease->expires = lease->started + json_get_number(asked, "for_ms");
    json_get_texts(asked, "from", &lease->networks);
    json_get_texts(asked, "grants", &lease->grant_names);
    const char *unknown = find_unknown_grant(rules, &lease->grant_names);
    if (unknown)
        return send_problem(request,
                            xformat("The broker's rules have no grant called %s.", unknown));
    if (!lease_id_is_valid(lease->id) || !lease->networks.count)
        return send_problem(request, xstrdup("A lease needs an id and a network."));

    _cleanup_(text_wipe) char *password = lease_make_password(lease);
    if (!make_proxy_url(desk, lease, password, &request->proxy_url))
        return send_problem(request, xstrdup("The broker cannot tell at which address the sandbox "
                                             "reaches it. Start it with --url."));
    offers_make_decoys(desk->offers, rules, &lease->grant_names, &lease->variables);
    desk->store->ops->add(desk->store, lease, on_added, request);
}

static void on_revoked(const struct store_answer *answer, void *context)
{
    struct desk_request *request = context;
    request->closed += tenants_cut_off(request->desk->tenants, request->id);
    if (answer->problem)
        return send_problem(request, xformat("%s Any streams of %s at this broker are closed, but "
                                             "the revocation may not be stored: try again.",
                                             answer->problem, request->id));
    if (answer->lease)
        json_unsigned(&request->json, "closed", request->closed);
    send_reply(request);
}

void lease_desk_answer(struct slice record, void *context)
{
    struct lease_desk *desk = context;
    struct desk_request *request = xalloc(sizeof(*request));
    *request = (struct desk_request){desk, .json.out = &request->reply};
    record_take(&record, &request->ticket, sizeof(request->ticket));
    _cleanup_(json_free) cJSON *asked = cJSON_ParseWithLength(record.data, record.len);
    const char *ask = json_get_text(asked, "ask");
    request->id = xstrdup(json_get_text(asked, "sandbox") ?: "");
    json_open(&request->json, NULL);
    if (text_equal(ask, "lease")) {
        give_lease(request, asked);
    } else if (text_equal(ask, "end_lease")) {
        request->closed = tenants_cut_off(desk->tenants, request->id);
        desk->store->ops->revoke(desk->store, request->id, on_revoked, request);
    } else {
        json_text(&request->json, "store", text_equal(ask, "leases") ? desk->store->name : NULL);
        send_reply(request);
    }
}
