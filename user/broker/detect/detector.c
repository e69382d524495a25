/* Checks the tap's records, and hands what they say to the observer. */
#include "broker/detect/detector.h"

#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "base/text.h"
#include "broker/detect/verdicts.h"
#include "broker/tap/records.h"
#include "observe/common/fingerprints.h"
#include "observe/connections/tapped.h"

#define HOST_LEN_MAX 1024
#define REVOKE_PATIENCE_MS 5000
#define STATUS_TIMEOUT 408
#define EARLY_DENIALS_MAX 256
#define SENSOR_PATIENCE (200 * MILLISECOND)

/* A connection can be denied before connect() returns, and so before the sensor names its maker. */
struct early_denial {
    struct buffer record; /* from its route on */
    uint64_t deadline;
};

struct tap_detector {
    struct broker_link *link;
    struct verdicts *verdicts;
    const struct vault *vault;
    struct tapped *tapped;
    struct fingerprints attached; /* of the request that is being read */
    int revoked;                  /* how many exchanges the proxy broke off, once it has said */
    ARRAY(struct early_denial) early;
};

static bool take_route(struct slice *data, struct tapped_route *route)
{
    struct route_record record;
    const char *host = record_take(data, &record, sizeof(record)) ? record_take_text(data) : NULL;
    if (!host || strlen(host) > HOST_LEN_MAX)
        return false;
    *route = (struct tapped_route){.host = *host ? host : NULL,
                                   .port = record.port,
                                   .tls = record.tls,
                                   .connection = record.connection,
                                   .address = record.address,
                                   .client_port = record.client_port,
                                   .lease = record.lease,
                                   .client = record.client};
    return true;
}

static bool begin_exchange(struct tap_detector *detector, const struct part_record *part,
                           struct slice *data)
{
    struct tapped_start start = {.exchange = part->exchange,
                                 .prompt = part->flags & PART_PROMPT,
                                 .is_relay = part->flags & PART_RELAY,
                                 .is_refused = part->flags & PART_REFUSED};
    if (!part->exchange || !take_route(data, &start.route))
        return false;
    detector->attached.count = 0;
    for (size_t i = 0; i < part->logins; i++) {
        const char *decoy = record_take_text(data);
        if (!decoy)
            return false;
        fingerprints_add(&detector->attached,
                         vault_fingerprint(detector->vault, decoy, strlen(decoy)));
    }
    start.attached = (fingerprint_list){detector->attached.items, detector->attached.count};
    tapped_begin(detector->tapped, &start);
    return true;
}

static bool read_part(struct tap_detector *detector, const struct part_record *part,
                      struct slice bytes)
{
    enum tapped_boundary boundary = part->flags & PART_LAST ? TAPPED_END
                                    : part->maskable        ? TAPPED_MESSAGE
                                                            : TAPPED_MORE;
    verdicts_set_prompt(detector->verdicts, detector->vault, slice_tail(bytes, part->maskable));
    bool was_read = tapped_read(detector->tapped, part->exchange, bytes, boundary);
    verdicts_set_prompt(detector->verdicts, detector->vault, (struct slice){0});
    return was_read;
}

static void on_plaintext(struct slice data, void *context)
{
    struct tap_detector *detector = context;
    struct part_record part;
    if (!record_take(&data, &part, sizeof(part)))
        return;
    if ((part.flags & PART_FIRST && !begin_exchange(detector, &part, &data)) ||
        !read_part(detector, &part, data))
        verdicts_refuse(detector->verdicts, part.exchange, "unread",
                        "The request could not be inspected.");
}

/* A destination that fails, or a client that is slow, is not the sandbox's misconduct. */
static bool is_failure(uint32_t status)
{
    return status >= 500 || status == STATUS_TIMEOUT;
}

/* A host that is not allowed is reported as it is under --enforce. */
static const char *as_refusal(const char *cause)
{
    return text_equal(cause, CAUSE_NOT_ALLOWED) ? NULL : cause;
}

static void on_outcome(struct slice data, void *context)
{
    struct tap_detector *detector = context;
    struct outcome_record record;
    if (!record_take(&data, &record, sizeof(record)))
        return;
    struct tapped_outcome outcome = {
        .is_answered = record.flags & OUTCOME_ANSWERED,
        .is_blocked = record.flags & OUTCOME_REFUSED && !is_failure(record.status),
        .is_last = record.flags & OUTCOME_LAST,
        .status = record.status,
    };
    outcome.refusal = as_refusal(record_take_text(&data));
    outcome.reason = record_take_text(&data);
    tapped_conclude(detector->tapped, record.exchange, &outcome);
}

/* A connection that is denied gets no answer to read, so only the alert can say why. */
static const char *reason_for(const char *cause)
{
    if (text_equal(cause, CAUSE_REVOKED))
        return "This sandbox was revoked.";
    if (text_equal(cause, "tls_handshake"))
        return "The TLS handshake failed. The client named another host, or does not trust the "
               "broker's CA.";
    return text_equal(cause, "busy") || text_equal(cause, "too_many_connections")
               ? "The sandbox has too many connections open."
               : NULL;
}

/* Many clients ask without their lease first, to be told how to log in. That is no misconduct. */
static void report_denial(struct tap_detector *detector, const struct tapped_route *route,
                          const char *cause, struct slice answer)
{
    struct tapped_outcome outcome = {.refusal = as_refusal(cause)};
    outcome.reason = record_take_text(&answer) ?: reason_for(cause);
    record_take(&answer, &outcome.status, sizeof(outcome.status));
    outcome.is_blocked = !is_failure(outcome.status) && !text_equal(cause, CAUSE_NO_LEASE) &&
                         !text_equal(cause, CAUSE_BROKEN_OFF);
    tapped_deny_connection(detector->tapped, route, &outcome);
}

/* Returns false, and does nothing, if it may wait and the sensor has yet to name the process. */
static bool report_connection(struct tap_detector *detector, struct slice data, bool may_wait)
{
    struct tapped_route route;
    const char *cause = take_route(&data, &route) ? record_take_text(&data) : NULL;
    if (cause && may_wait && !tapped_knows_client(detector->tapped, &route))
        return false;
    if (cause)
        report_denial(detector, &route, cause, data);
    return true;
}

static void deny_connection(struct tap_detector *detector, struct slice data)
{
    if (report_connection(detector, data, detector->early.count < EARLY_DENIALS_MAX))
        return;
    struct early_denial *denial = array_push(&detector->early);
    buffer_add(&denial->record, data.data, data.len);
    denial->deadline = clock_deadline(SENSOR_PATIENCE);
}

void tap_detector_catch_up(struct tap_detector *detector, bool is_last)
{
    size_t kept = 0;
    array_each(denial, &detector->early) {
        bool may_wait = !is_last && clock_read(CLOCK_MONOTONIC) < denial->deadline;
        if (report_connection(detector, slice_of_buffer(&denial->record), may_wait))
            buffer_free(&denial->record);
        else
            detector->early.items[kept++] = *denial;
    }
    detector->early.count = kept;
}

static void on_denial(struct slice data, void *context)
{
    struct tap_detector *detector = context;
    struct denial_record record;
    struct tapped_route route;
    if (!record_take(&data, &record, sizeof(record)))
        return;
    if (record.lost)
        tapped_note_lost(detector->tapped, record.lost);
    if (record.type == DENIAL_CONNECTION) {
        deny_connection(detector, data);
        return;
    }
    const char *cause = take_route(&data, &route) ? record_take_text(&data) : NULL;
    if (!cause)
        return;
    route.is_datagram = record.type == DENIAL_DATAGRAM;
    if (record.type == DENIAL_LOOKUP && route.host)
        tapped_deny_lookup(detector->tapped, route.host, route.client_port);
    else if (route.is_datagram)
        report_denial(detector, &route, cause, data);
}

static void on_revoked(struct slice data, void *context)
{
    struct tap_detector *detector = context;
    struct revoked_record record;
    if (record_take(&data, &record, sizeof(record)))
        detector->revoked = (int)MIN(record.exchanges, INT32_MAX);
}

int tap_detector_revoke(struct tap_detector *detector)
{
    struct broker_link *link = detector->link;
    detector->revoked = -ETIMEDOUT;
    broker_link_send(link, RECORD_REVOKE, (struct slice){0}, (struct slice){0});
    uint64_t deadline = clock_deadline(REVOKE_PATIENCE_MS * MILLISECOND);
    while (detector->revoked < 0 && clock_read(CLOCK_MONOTONIC) < deadline) {
        short events = POLLIN | (broker_link_flush(link) ? POLLOUT : 0);
        poll(&(struct pollfd){broker_link_socket(link), events, 0}, 1, REVOKE_PATIENCE_MS);
        if (broker_link_receive(link))
            return 0; /* without a proxy there is no network */
    }
    return detector->revoked;
}

struct tap_detector *tap_detector_new(struct broker_link *link, const struct engine *engine)
{
    struct tap_detector *detector = xalloc(sizeof(*detector));
    detector->link = link;
    detector->verdicts = verdicts_new(link, engine);
    return detector;
}

void tap_detector_free(struct tap_detector **detector)
{
    struct tap_detector *taken = take_ptr(*detector);
    if (!taken)
        return;
    verdicts_free(&taken->verdicts);
    fingerprints_free(&taken->attached);
    array_each(denial, &taken->early)
        buffer_free(&denial->record);
    array_free(&taken->early);
    free(taken);
}

const struct egress_control *tap_detector_egress_control(const struct tap_detector *detector)
{
    return verdicts_egress_control(detector->verdicts);
}

void tap_detector_start(struct tap_detector *detector, struct observer *observer)
{
    detector->vault = observer_vault(observer);
    detector->tapped = observer_tapped(observer);
    broker_link_handle(detector->link, RECORD_PLAINTEXT, on_plaintext, detector);
    broker_link_handle(detector->link, RECORD_OUTCOME, on_outcome, detector);
    broker_link_handle(detector->link, RECORD_DENIAL, on_denial, detector);
    broker_link_handle(detector->link, RECORD_REVOKE, on_revoked, detector);
}
