#include "pipeline/analyser/leasing.h"

#include <unistd.h>

#include "broker/decoy/teach.h"
#include "broker/lease/records.h"
#include "observe/connections/tapped.h"
#include "pipeline/analyser/watch.h"

struct leasing {
    struct watch *watch;
    struct broker_link *link;
    struct broker_health health;
    fd_list waiting; /* control connections. Each one's descriptor names its request */
};

static void on_begin(struct slice record, void *context)
{
    const struct leasing *leasing = context;
    uint64_t number;
    if (!record_take(&record, &number, sizeof(number)))
        return;
    _cleanup_free_ char *id = xmemdup(record.data, record.len);
    if (number && lease_id_is_valid(id))
        tapped_begin_lease(observer_tapped(leasing->watch->observer), number, id);
}

static void on_end(struct slice record, void *context)
{
    const struct leasing *leasing = context;
    uint64_t number;
    if (record_take(&record, &number, sizeof(number)))
        tapped_end_lease(observer_tapped(leasing->watch->observer), number);
}

static void on_issued(struct slice record, void *context)
{
    const struct watch *watch = ((struct leasing *)context)->watch;
    _cleanup_(brokered_free) struct brokered *issued = issued_parse(record);
    if (issued)
        teach_issued(watch->observer, watch->setup->ruleset->rules, issued);
}

static void on_health(struct slice record, void *context)
{
    struct leasing *leasing = context;
    record_take(&record, &leasing->health, sizeof(leasing->health));
}

static void on_reply(struct slice record, void *context)
{
    struct leasing *leasing = context;
    uint64_t ticket = UINT64_MAX;
    record_take(&record, &ticket, sizeof(ticket));
    _cleanup_(json_free) cJSON *reply = cJSON_ParseWithLength(record.data, record.len);
    for (size_t i = 0; reply && i < leasing->waiting.count; i++) {
        if ((uint64_t)leasing->waiting.items[i] != ticket)
            continue;
        _cleanup_close_ int connection = leasing->waiting.items[i];
        array_remove(&leasing->waiting, i);
        control_send(connection, reply);
        return;
    }
}

struct leasing *leasing_new(struct watch *watch, struct broker_link *link)
{
    struct leasing *leasing = xalloc(sizeof(*leasing));
    *leasing = (struct leasing){.watch = watch, .link = link};
    broker_link_handle(link, RECORD_LEASE_BEGIN, on_begin, leasing);
    broker_link_handle(link, RECORD_LEASE_END, on_end, leasing);
    broker_link_handle(link, RECORD_ISSUED, on_issued, leasing);
    broker_link_handle(link, RECORD_HEALTH, on_health, leasing);
    broker_link_handle(link, RECORD_CONTROL, on_reply, leasing);
    return leasing;
}

void leasing_free(struct leasing **leasing)
{
    struct leasing *taken = take_ptr(*leasing);
    if (!taken)
        return;
    array_each(connection, &taken->waiting)
        close_fd(connection);
    array_free(&taken->waiting);
    free(taken);
}

void leasing_forward(struct leasing *leasing, int connection, const cJSON *request)
{
    uint64_t ticket = *array_push(&leasing->waiting) = connection;
    _cleanup_free_ char *text = cJSON_PrintUnformatted(request);
    broker_link_send(leasing->link, RECORD_CONTROL, RECORD_PART(ticket), slice_of(text));
}

const struct broker_health *leasing_health(const struct leasing *leasing)
{
    return &leasing->health;
}
