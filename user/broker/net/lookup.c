#include "broker/net/lookup.h"

#include <errno.h>
#include <event2/dns.h>
#include <event2/event.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"

#define LOOKUPS_MAX 1024
#define ANSWERS_MAX 1024
#define ANSWER_SECONDS_MAX 60

/* Once one family has answered, the other has this long (RFC 8305). Some servers ignore AAAA. */
static const struct timeval family_delay = {.tv_usec = 50 * 1000};

struct lookups {
    struct event_base *events;
    const char *settings_path;
    struct timespec settings_changed;
    struct evdns_base *dns;
    struct table *running; /* both by name */
    struct table *answers;
};

struct kept_answer {
    struct address_list addresses;
    uint64_t expires; /* CLOCK_BOOTTIME */
};

/* It lasts until both of its queries have ended, even if its waiters have had their answer. */
struct name_lookup {
    struct lookups *lookups;
    char *name;
    LIST_HEAD(, lookup_waiter) waiters;
    struct event *report;
    unsigned queries;
    struct address_list addresses;
    int seconds;
    const char *problem;
};

static void free_lookup(void *value)
{
    struct name_lookup *lookup = value;
    while (!LIST_EMPTY(&lookup->waiters))
        lookup_cancel(LIST_FIRST(&lookup->waiters));
    event_free(lookup->report);
    free(lookup->name);
    free(lookup);
}

struct lookups *lookups_new(struct event_base *events, const char *settings_path)
{
    struct lookups *lookups = xalloc(sizeof(*lookups));
    lookups->events = events;
    lookups->settings_path = settings_path;
    lookups->running = table_new(LOOKUPS_MAX, free_lookup);
    lookups->answers = table_new(ANSWERS_MAX, free);
    return lookups;
}

void lookups_free(struct lookups **lookups)
{
    if (!*lookups)
        return;
    if ((*lookups)->dns)
        evdns_base_free((*lookups)->dns, false);
    table_free(&(*lookups)->running);
    table_free(&(*lookups)->answers);
    free(take_ptr(*lookups));
}

static void ignore_message(_unused_ int is_warning, _unused_ const char *message)
{
}

/* A laptop's resolver changes with its network, so the settings are read again if they change. */
static void load_settings(struct lookups *lookups)
{
    struct stat file = {0};
    stat(lookups->settings_path, &file);
    bool changed = file.st_mtim.tv_sec != lookups->settings_changed.tv_sec ||
                   file.st_mtim.tv_nsec != lookups->settings_changed.tv_nsec;
    if (lookups->dns && (!changed || table_count(lookups->running)))
        return;
    if (lookups->dns)
        evdns_base_free(lookups->dns, false);
    lookups->settings_changed = file.st_mtim;

    evdns_set_log_fn(ignore_message);
    lookups->dns = require_memory(evdns_base_new(lookups->events, 0));
    evdns_base_set_option(lookups->dns, "timeout", "3");
    evdns_base_set_option(lookups->dns, "randomize-case", "0"); /* not all servers keep the case */
    evdns_base_resolv_conf_parse(lookups->dns,
                                 DNS_OPTION_NAMESERVERS | DNS_OPTION_SEARCH | DNS_OPTION_MISC,
                                 lookups->settings_path);
}

static void keep_answer(const struct name_lookup *lookup)
{
    struct kept_answer *answer = xalloc(sizeof(*answer));
    answer->addresses = lookup->addresses;
    answer->expires = clock_read(CLOCK_BOOTTIME) + lookup->seconds * SECOND;
    table_put(lookup->lookups->answers, TEXT_KEY(lookup->name), answer);
}

static void report(_unused_ int fd, _unused_ short what, void *context)
{
    struct name_lookup *lookup = context;
    if (lookup->addresses.count)
        keep_answer(lookup);
    for (struct lookup_waiter *waiter; (waiter = LIST_FIRST(&lookup->waiters));) {
        lookup_cancel(waiter);
        waiter->handler(waiter, &lookup->addresses, lookup->problem);
    }
    if (!lookup->queries)
        table_remove(lookup->lookups->running, TEXT_KEY(lookup->name));
}

static void schedule_report(struct name_lookup *lookup)
{
    if (!lookup->queries)
        event_active(lookup->report, EV_TIMEOUT, 0);
    else if (lookup->addresses.count && !evtimer_pending(lookup->report, NULL))
        evtimer_add(lookup->report, &family_delay);
}

static void on_answer(int result, char type, int count, int seconds, void *records, void *context)
{
    struct name_lookup *lookup = context;
    for (size_t i = 0; result == DNS_ERR_NONE && i < (size_t)MIN(count, HOST_ADDRESSES_MAX / 2);
         i++) {
        struct address address;
        if (type == DNS_IPv4_A)
            address = address_from_v4((struct in_addr *)records + i);
        else
            memcpy(address.bytes, (struct in6_addr *)records + i, sizeof(address.bytes));
        address_list_add(&lookup->addresses, &address);
        lookup->seconds = MAX(MIN(lookup->seconds, seconds), 0);
    }
    if (result == DNS_ERR_TIMEOUT)
        lookup->problem = "the DNS server did not answer";
    else if (result != DNS_ERR_NONE && result != DNS_ERR_NOTEXIST && result != DNS_ERR_NODATA)
        lookup->problem = "the DNS server failed";
    lookup->queries--;
    schedule_report(lookup);
}

static struct name_lookup *send_queries(struct lookups *lookups, const char *name)
{
    load_settings(lookups);
    struct name_lookup *lookup = xalloc(sizeof(*lookup));
    lookup->lookups = lookups;
    lookup->name = xstrdup(name);
    lookup->report = require_memory(evtimer_new(lookups->events, report, lookup));
    lookup->seconds = ANSWER_SECONDS_MAX;
    lookup->problem = "the name has no address";
    if (!evdns_base_count_nameservers(lookups->dns)) {
        lookup->problem = "there is no DNS server to ask";
    } else {
        lookup->queries += !!evdns_base_resolve_ipv4(lookups->dns, name, 0, on_answer, lookup);
        lookup->queries += !!evdns_base_resolve_ipv6(lookups->dns, name, 0, on_answer, lookup);
    }
    return table_put(lookups->running, TEXT_KEY(name), lookup);
}

const struct address_list *lookup_recall(struct lookups *lookups, const char *name)
{
    const struct kept_answer *answer = table_get(lookups->answers, TEXT_KEY(name));
    return answer && clock_read(CLOCK_BOOTTIME) < answer->expires ? &answer->addresses : NULL;
}

int lookup_start(struct lookups *lookups, const char *name, struct lookup_waiter *waiter)
{
    struct name_lookup *lookup = table_peek(lookups->running, TEXT_KEY(name));
    if (!lookup && table_count(lookups->running) == LOOKUPS_MAX)
        return -EBUSY;
    lookup = lookup ?: send_queries(lookups, name);
    LIST_INSERT_HEAD(&lookup->waiters, waiter, link);
    waiter->waits = true;
    schedule_report(lookup);
    return 0;
}

void lookup_cancel(struct lookup_waiter *waiter)
{
    if (waiter->waits)
        LIST_REMOVE(waiter, link);
    waiter->waits = false;
}
