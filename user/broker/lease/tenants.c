#include "broker/lease/tenants.h"

#include <utlist.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "broker/auth/auth.h"
#include "broker/grants/grants.h"
#include "broker/http/http.h"
#include "broker/http/io/transport.h"
#include "broker/lease/records.h"
#include "broker/supply/supplies.h"
#include "broker/tap/records.h"
#include "broker/tap/tap.h"

/* The analyser has room for 4,096 sandboxes. */
#define TENANTS_MAX 4000
/* How long a tenant stays without a request. The longest built-in rule looks back as far. */
#define IDLE_MAX (10 * MINUTE)
#define IDLE_MAX_ENDED (2 * SECOND)
#define REST_AFTER SECOND

struct tenant {
    struct leased_session leased;
    uint64_t last_busy; /* CLOCK_MONOTONIC */
    bool came_late;     /* after its lease had ended. All such requests share one more summary */
};

struct tenants {
    struct lease_check_ops ops;
    struct broker_session *root;
    struct lease_store *store;
    struct supplier *supplier;
    const struct offers *offers;
    struct table *by_id;
    uint64_t last_number;
};

struct pending_check {
    struct tenants *tenants;
    struct lease_check *check; /* NULL once it is cancelled */
    struct buffer password;
    bool is_answered, has_waited;
};

static const struct refusal no_lease = {
    407, CAUSE_NO_LEASE, "The broker serves nobody without a lease: see `credtrace lease`.", 0};
static const struct refusal bad_lease = {
    407, "bad_lease", "The broker has no such lease. It may have ended a while ago.", 0};
static const struct refusal wrong_source = {403, "wrong_source",
                                            "This lease is not for this address.", 0};
static const struct refusal too_many = {503, "busy", "The broker has too many leases in use.", 1};
static const struct refusal too_many_connections = {
    503, "busy", "The sandbox has too many connections open.", 1};

static void tenant_free(void *value)
{
    struct tenant *tenant = value;
    struct broker_session *session = &tenant->leased.session;
    transports_free(&session->transports);
    broker_link_send(session->link, RECORD_LEASE_END, RECORD_PART(session->lease),
                     (struct slice){0});
    supplies_free(&session->supplies);
    auth_state_free(&session->auth);
    quotas_free(&session->quotas);
    keyring_free(&session->keyring);
    lease_free(&tenant->leased.lease);
    free(tenant);
}

/* To the detector, the password is one more thing that the sandbox holds and should not send away.
 */
static void report_password(const struct broker_session *session, const char *password)
{
    supplies_report_decoy(session->link, &(struct brokered){.decoy = (char *)password,
                                                            .kind = (char *)"credtrace-lease",
                                                            .origin = (char *)"env:HTTPS_PROXY",
                                                            .lease = session->lease});
}

static struct tenant *tenant_new(struct tenants *tenants, const struct lease *lease,
                                 const char *password)
{
    struct broker_session *root = tenants->root;
    struct tenant *tenant = xalloc(sizeof(*tenant));
    struct lease *own = tenant->leased.lease = lease_copy(lease);
    struct broker_session *session = &tenant->leased.session;
    tenant->leased.store = tenants->store;
    tenant->came_late = lease_refusal(lease);
    *session = (struct broker_session){
        .events = root->events,
        .rules = root->rules,
        .link = root->link,
        /* This wraps around if the lease is older than the boot, and differences stay right. */
        .started = clock_read(CLOCK_BOOTTIME) -
                   (MAX(clock_epoch_ms(), own->started) - own->started) * MILLISECOND,
        .address_policy = root->address_policy,
        .parent = root,
        .lease = ++tenants->last_number,
        .grant_names = &own->grant_names,
        .filters = root->filters,
        .tap = root->tap,
        .authority = root->authority,
        .dialer = root->dialer,
        .leases = root->leases,
    };
    session->quotas = quotas_new(session);
    session->quotas->ops = &tenants->store->ops->quotas;
    session->auth = auth_state_new(session);
    session->supplies = supplies_new(session, tenants->supplier, own->id, &own->variables);
    broker_link_send(root->link, RECORD_LEASE_BEGIN, RECORD_PART(session->lease),
                     slice_of(own->id));
    report_password(session, password);
    supplies_follow(session->supplies, tenants->offers);
    return table_put(tenants->by_id, TEXT_KEY(own->id), tenant);
}

static bool make_room(struct tenants *tenants)
{
    if (table_count(tenants->by_id) < TENANTS_MAX)
        return true;
    table_each(entry, tenants->by_id) {
        if (((struct tenant *)table_value(entry))->leased.session.open)
            continue;
        table_remove_entry(tenants->by_id, entry);
        return true;
    }
    return false;
}

static size_t count_open(const struct broker_session *session)
{
    size_t count;
    const struct exchange *open;
    DL_COUNT(session->open, open, count);
    return count;
}

/* Its connections stay until the next tick, so that the refusals reach their clients. */
static size_t cut_off(struct tenant *tenant, const struct refusal *refusal)
{
    struct broker_session *session = &tenant->leased.session;
    size_t count = count_open(session);
    session->revoked = true;
    exchanges_refuse_all(session, refusal);
    return count;
}

/* Returns NULL if there is no room. */
static struct tenant *tenant_for(struct tenants *tenants, const struct lease *lease,
                                 const char *password)
{
    struct tenant *tenant = table_get(tenants->by_id, TEXT_KEY(lease->id));
    if (tenant && tenant->leased.lease->serial != lease->serial) {
        cut_off(take_ptr(tenant), &revoked_refusal);
        table_remove(tenants->by_id, TEXT_KEY(lease->id));
    }
    if (!tenant && make_room(tenants))
        tenant = tenant_new(tenants, lease, password);
    if (tenant)
        tenant->last_busy = clock_read(CLOCK_MONOTONIC);
    return tenant;
}

/* The client learns only that it is refused. The alert says where the lease belongs. */
static void refuse_source(struct lease_check *check, const struct lease *lease)
{
    _cleanup_(buffer_free) struct buffer detail = {0};
    char client[ADDRESS_TEXT_MAX];
    buffer_add_text(&detail, "The lease is for");
    array_each(network, &lease->networks)
        buffer_format(&detail, " %s,", *network);
    buffer_format(&detail, " and the request came from %s.",
                  address_format(&check->route->client, client));
    check->detail = detail.data;
    check->decided(check, NULL, &wrong_source);
}

static void admit(struct lease_check *check, struct tenant *tenant, const struct lease *lease)
{
    struct broker_session *session = &tenant->leased.session;
    const struct refusal *ended = lease_refusal(lease);
    if (ended) {
        cut_off(tenant, ended);
        return check->decided(check, NULL, ended);
    }
    session->revoked = false; /* a revocation that could not be stored has not held */
    session->transports = session->transports ?: transports_new(session);
    if (session->transports->count >= CONNECTIONS_MAX)
        check->decided(check, NULL, &too_many_connections);
    else
        check->decided(check, session, NULL);
}

static void decide(struct tenants *tenants, struct lease_check *check,
                   const struct store_answer *answer, const char *password)
{
    const struct lease *lease = answer->lease;
    if (answer->problem)
        return check->decided(check, NULL, &store_is_away);
    if (!lease || !lease_has_password(lease, password))
        return check->decided(check, NULL, &bad_lease);

    struct tenant *tenant = tenant_for(tenants, lease, password);
    check->route->lease = tenant ? tenant->leased.session.lease : 0;
    if (!lease_is_for(lease, &check->route->client))
        refuse_source(check, lease);
    else if (tenant)
        admit(check, tenant, lease);
    else
        check->decided(check, NULL, &too_many);
}

static void pending_check_free(struct pending_check *pending)
{
    buffer_free(&pending->password);
    free(pending);
}

static void on_found(const struct store_answer *answer, void *context)
{
    struct pending_check *pending = context;
    if (pending->check)
        decide(pending->tenants, pending->check, answer, buffer_text(&pending->password));
    pending->is_answered = true;
    if (pending->has_waited)
        pending_check_free(pending);
}

/* Returns the id of a Basic login, to free, and appends its password. NULL if it is none. */
static char *split_login(const char *header, struct buffer *password)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    struct slice text = slice_of(header);
    if (!slice_skip(&text, "basic ") || !slice_decode_base64(slice_trim_ascii(text), &decoded))
        return NULL;
    text = slice_of_buffer(&decoded);
    struct slice id = slice_cut(&text, ':');
    buffer_add(password, text.data, text.len);
    bool is_valid = id.len <= LEASE_ID_MAX && slice_has_only(id, LEASE_ID_CHARS) &&
                    strlen(buffer_text(password)) == text.len;
    return is_valid ? xmemdup(id.data, id.len) : NULL;
}

static void begin_check(struct lease_check_ops *ops, struct lease_check *check)
{
    struct tenants *tenants = container_of(ops, struct tenants, ops);
    struct pending_check *pending = xalloc(sizeof(*pending));
    *pending = (struct pending_check){tenants, .check = check};
    _cleanup_free_ char *id = check->login ? split_login(check->login, &pending->password) : NULL;
    if (id && *id)
        tenants->store->ops->find(tenants->store, id, on_found, pending);
    else
        check->decided(check, NULL, id || !check->login ? &no_lease : &bad_lease);
    pending->has_waited = id && *id && !pending->is_answered;
    if (pending->has_waited)
        check->pending = pending;
    else
        pending_check_free(pending);
}

static void cancel_check(struct lease_check *check)
{
    ((struct pending_check *)take_ptr(check->pending))->check = NULL;
}

static void on_gone(const char *id, uint64_t serial, void *context)
{
    struct tenants *tenants = context;
    struct tenant *tenant = table_peek(tenants->by_id, TEXT_KEY(id));
    if (tenant && tenant->leased.lease->serial == serial)
        cut_off(tenant, &revoked_refusal);
}

struct tenants *tenants_new(struct broker_session *root, struct lease_store *store,
                            struct supplier *supplier, const struct offers *offers)
{
    struct tenants *tenants = xalloc(sizeof(*tenants));
    *tenants = (struct tenants){{begin_check, cancel_check},
                                root,
                                store,
                                supplier,
                                offers,
                                .by_id = table_new(SIZE_MAX, tenant_free)};
    root->leases = &tenants->ops;
    store->on_gone = on_gone;
    store->context = tenants;
    return tenants;
}

void tenants_follow_rules(struct tenants *tenants)
{
    table_each(entry, tenants->by_id) {
        struct broker_session *session = &((struct tenant *)table_value(entry))->leased.session;
        session->rules = tenants->root->rules;
        supplies_follow(session->supplies, tenants->offers);
    }
}

/* Returns false once the tenant has been idle for long enough to go. */
static bool tend(struct tenant *tenant, uint64_t now)
{
    struct broker_session *session = &tenant->leased.session;
    const struct refusal *expired = lease_refusal(tenant->leased.lease);
    if (session->revoked || (session->transports && !session->transports->count && !session->open))
        transports_free(&session->transports);
    if (expired)
        cut_off(tenant, expired);
    if (session->open)
        tenant->last_busy = now;
    uint64_t idle = now - tenant->last_busy;
    if (idle > REST_AFTER)
        auth_state_rest(session->auth);
    bool has_just_ended = session->revoked && !tenant->came_late;
    return session->transports || idle < (has_just_ended ? IDLE_MAX_ENDED : IDLE_MAX);
}

void tenants_tick(struct tenants *tenants)
{
    lease_list busy = {0};
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    exchanges_sweep(tenants->root);
    table_each(entry, tenants->by_id) {
        struct tenant *tenant = table_value(entry);
        if (!tend(tenant, now))
            table_remove_entry(tenants->by_id, entry);
        else if (tenant->leased.session.open)
            *array_push(&busy) = tenant->leased.lease;
    }
    tenants->store->ops->tick(tenants->store, &busy);
    array_free(&busy);
}

size_t tenants_cut_off(struct tenants *tenants, const char *id)
{
    struct tenant *tenant = table_peek(tenants->by_id, TEXT_KEY(id));
    return tenant ? cut_off(tenant, &revoked_refusal) : 0;
}

void tenants_refuse_all(struct tenants *tenants, const struct refusal *refusal)
{
    table_each(entry, tenants->by_id)
        cut_off(table_value(entry), refusal);
}

bool tenants_have_exchange(const struct tenants *tenants, const struct rules *rules)
{
    table_each(entry, tenants->by_id) {
        const struct tenant *tenant = table_value(entry);
        for (const struct exchange *open = tenant->leased.session.open; open; open = open->next) {
            if (!rules || open->rules == rules)
                return true;
        }
    }
    return false;
}

void tenants_count(const struct tenants *tenants, struct broker_health *health)
{
    health->leases_in_use = table_count(tenants->by_id);
    health->connections = tenants->root->transports->count;
    table_each(entry, tenants->by_id) {
        const struct broker_session *session =
            &((struct tenant *)table_value(entry))->leased.session;
        health->connections += session->transports ? session->transports->count : 0;
        health->exchanges += count_open(session);
    }
}
