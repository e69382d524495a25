/* The tap's side of the link, its denials, and revocation. filter.c holds the exchanges. */
#include "broker/tap/state.h"

/* With this much waiting on the link, a flood of denials is counted and no longer queued. */
#define REPORT_BACKLOG_MAX ((size_t)48 << 20)

const struct refusal revoked_refusal = {
    403, CAUSE_REVOKED, "This sandbox was revoked, and has no network any longer.", 0};

void tap_begin_record(struct tap *tap, struct slice start)
{
    buffer_truncate(&tap->record, 0);
    buffer_add(&tap->record, start.data, start.len);
}

void tap_add_text(struct tap *tap, const char *text)
{
    record_add_text(&tap->record, text);
}

void tap_add_route(struct tap *tap, const struct route *route)
{
    struct route_record record = {route->connection,  route->address, route->port,
                                  route->client_port, route->tls,     route->lease,
                                  route->client};
    buffer_add(&tap->record, &record, sizeof(record));
    tap_add_text(tap, route->host ?: "");
}

void tap_send_record(struct tap *tap, enum link_record type, struct slice rest)
{
    broker_link_send(tap->session->link, type, slice_of_buffer(&tap->record), rest);
}

static void report_lost(struct tap *tap)
{
    struct denial_record record = {DENIAL_NONE, tap->lost};
    if (tap->lost)
        broker_link_send(tap->session->link, RECORD_DENIAL, RECORD_PART(record), (struct slice){0});
    tap->lost = 0;
}

/* The first loss is reported at once, so that the gap is known even if no later record is sent. */
bool tap_has_room_to_report(struct tap *tap)
{
    bool has_room = broker_link_backlog(tap->session->link) < REPORT_BACKLOG_MAX;
    tap->lost += !has_room && tap->lost < UINT32_MAX;
    if (has_room || !tap->is_losing)
        report_lost(tap);
    tap->is_losing = !has_room;
    return has_room;
}

static void deny(struct tap *tap, enum denial_type type, const struct route *route,
                 const char *cause, const struct refusal *answer)
{
    if (!tap_has_room_to_report(tap))
        return;
    struct denial_record record = {.type = type};
    tap_begin_record(tap, RECORD_PART(record));
    tap_add_route(tap, route);
    tap_add_text(tap, cause);
    uint16_t status = answer ? answer->status : 0;
    if (answer)
        tap_add_text(tap, answer->sentence);
    tap_send_record(tap, RECORD_DENIAL, answer ? RECORD_PART(status) : (struct slice){0});
}

void tap_deny_lookup(struct tap *tap, const char *name, uint16_t client_port)
{
    deny(tap, DENIAL_LOOKUP, &(struct route){.host = (char *)name, .client_port = client_port}, "",
         NULL);
}

void tap_deny_connection(struct tap *tap, const struct route *route, const char *cause)
{
    deny(tap, DENIAL_CONNECTION, route, cause, NULL);
}

void tap_deny_tunnel(struct tap *tap, const struct route *route, const struct refusal *refusal)
{
    deny(tap, DENIAL_CONNECTION, route, refusal->cause, refusal);
}

void tap_deny_datagram(struct tap *tap, const struct route *route)
{
    deny(tap, DENIAL_DATAGRAM, route, CAUSE_NOT_ALLOWED, NULL);
}

static void on_revoke(_unused_ struct slice data, void *context)
{
    struct broker_session *session = context;
    struct revoked_record record = {0};
    for (const struct exchange *open = session->open; open; open = open->next)
        record.exchanges++;
    session->revoked = true;
    exchanges_refuse_all(session, &revoked_refusal);
    broker_link_send(session->link, RECORD_REVOKE, RECORD_PART(record), (struct slice){0});
}

struct tap *tap_new(struct broker_session *session)
{
    struct tap *tap = xalloc(sizeof(*tap));
    tap->session = session;
    /* The open exchanges bound this table, and each takes itself out, so it must never evict. */
    tap->exchanges = table_new(SIZE_MAX, NULL);
    broker_link_handle(session->link, RECORD_VERDICT, tap_on_verdict, tap);
    broker_link_handle(session->link, RECORD_REVOKE, on_revoke, session);
    return tap;
}

void tap_free(struct tap **tap)
{
    struct tap *taken = take_ptr(*tap);
    if (!taken)
        return;
    table_free(&taken->exchanges);
    buffer_free(&taken->record);
    free(taken);
}
