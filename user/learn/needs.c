#include "learn/needs.h"

#include <errno.h>

#include "base/text.h"
#include "learn/rule_text.h"
#include "observe/names/domain.h"
#include "secrets/redact.h"

#define MAX_HOSTS 4096
#define MAX_SEARCHED ((size_t)8 * MAX_HOSTS)
#define MAX_PORTS 64 /* of one host; past that, it is allowed on any */
#define MAX_ADDRESSES 64
#define MAX_UNUSABLE 64

static void free_needed(void *value)
{
    struct needed *needed = value;
    array_free(&needed->ports);
    strings_free(&needed->addresses);
    free(needed->spelling);
    free(needed->unread);
    free(needed->alert);
    free(needed);
}

void needs_init(struct needs *needs)
{
    *needs = (struct needs){.hosts = table_new(MAX_HOSTS, free_needed),
                            .searched = table_new(MAX_SEARCHED, free),
                            .tunnels = table_new(MAX_HOSTS, free)};
}

void needs_free(struct needs *needs)
{
    table_free(&needs->hosts);
    table_free(&needs->searched);
    table_free(&needs->tunnels);
    strings_free(&needs->unusable);
}

/* A loopback peer is listed by address, since it has many names and is reached without DNS. */
const char *listed_host(const char *name, const struct address *address,
                        char text[ADDRESS_TEXT_MAX])
{
    if (name && !address_is_loopback(address))
        return name;
    return address_is_set(address) ? address_format(address, text) : NULL;
}

bool host_can_be_listed(const char *host)
{
    _cleanup_free_ char *name = xstrdup(host);
    for (char *start, *end; (start = strstr(name, STAND_IN)) && (end = strchr(start, '>'));)
        *start = *end = 'x';
    return host_is_literal(name);
}

/*
 * Watched code chooses the names, so one that contains a wildcard is refused: it would allow more.
 */
struct needed *needs_entry(struct needs *needs, const char *host)
{
    struct needed *needed = host ? table_peek(needs->hosts, TEXT_KEY(host)) : NULL;
    if (needed || !host)
        return needed;
    if (!host_can_be_listed(host)) {
        if (needs->unusable.count < MAX_UNUSABLE)
            strings_add_once(&needs->unusable, host);
        return NULL;
    }
    if (table_count(needs->hosts) < MAX_HOSTS)
        return table_put(needs->hosts, TEXT_KEY(host), xalloc(sizeof(*needed)));
    needs->overflowed = true;
    return NULL;
}

static void add_port(struct needed *needed, uint16_t port)
{
    array_each(known, &needed->ports) {
        if (*known == port)
            return;
    }
    if (port && needed->ports.count < MAX_PORTS)
        *array_push(&needed->ports) = port;
    else
        needed->any_port = true;
}

static void note_unread(struct needed *needed, const struct send_fact *send)
{
    if (!needed->unread && (send->tls == TLS_UNREAD || send->content == READING_UNREAD))
        needed->unread = xstrdup(send->tls == TLS_UNREAD ? "unread_tls" : send->unread ?: "unread");
}

static void add_peer(struct needs *needs, const struct engine *engine, const struct fact *fact)
{
    const struct send_fact *send = &fact->send;
    bool failed = send->error && send->error != EINPROGRESS;
    /*
     * Peers inside the watch, and failed connections to loopback, need no entry in the allowlist.
     */
    if (send->inside || (failed && address_is_loopback(&send->address)))
        return;

    char text[ADDRESS_TEXT_MAX];
    const char *name = engine_peer_name(engine, fact);
    const char *host = listed_host(name, &send->address, text);
    struct needed *needed = needs_entry(needs, host);
    if (needed && failed)
        needed->error = send->error;
    if (!needed || failed)
        return;

    add_port(needed, send->port);
    if (!send->target)
        note_unread(needed, send);
    if (host == name && needed->addresses.count < MAX_ADDRESSES &&
        !engine_peer_opens_by_name(engine, fact)) {
        _cleanup_free_ char *peer = endpoint_text(address_format(&send->address, text), send->port);
        strings_add_once(&needed->addresses, peer);
    }
}

static void add_question(struct needs *needs, const struct send_fact *query)
{
    if (query->question && query->asked) {
        table_put(needs->searched, TEXT_KEY(query->question), xstrdup(query->asked));
        needs->overflowed |= table_evictions(needs->searched) > 0;
        return;
    }
    struct needed *needed = needs_entry(needs, query->question);
    if (needed)
        needed->looked_up = true;
}

void needs_add_fact(struct needs *needs, const struct engine *engine, const struct fact *fact)
{
    const struct send_fact *send = &fact->send;
    if (send->exit == EXIT_DNS)
        add_question(needs, send);
    if (send->exit != EXIT_NETWORK)
        return;

    add_peer(needs, engine, fact);
    struct needed *target = needs_entry(needs, send->target);
    if (target) {
        add_port(target, send->target_port);
        note_unread(target, send);
    }
}

void needs_add_tunnel(struct needs *needs, const char *name, const char *alert)
{
    const char *domain = registered_domain(name);
    if (!table_peek(needs->tunnels, TEXT_KEY(domain)))
        table_put(needs->tunnels, TEXT_KEY(domain), xstrdup(alert));
}

static bool is_in_tunnel(const struct needs *needs, const char *host)
{
    return table_peek(needs->tunnels, TEXT_KEY(registered_domain(host)));
}

static const struct needed *find_reached(const struct needs *needs, const char *name, size_t len)
{
    const struct needed *needed = table_peek(needs->hosts, name, len);
    return needed && (needed->ports.count || needed->any_port) ? needed : NULL;
}

/* Whether a name is that of a host that was reached, alone or with a search domain appended. */
static bool is_covered(const struct needs *needs, const struct table *domains, const char *name)
{
    for (const char *dot = name; (dot = strchr(dot + 1, '.'));) {
        if (table_peek(domains, TEXT_KEY(dot)) && find_reached(needs, name, dot - name))
            return true;
    }
    return find_reached(needs, name, strlen(name));
}

/* If a name was reached with its search domain appended, copies its ports to the short name. */
static void copy_ports(struct needs *needs, const char *full, const char *stem)
{
    const struct needed *reached = find_reached(needs, full, strlen(full));
    struct needed *needed = table_peek(needs->hosts, TEXT_KEY(stem));
    for (size_t i = 0; reached && needed && needed->looked_up && i < reached->ports.count; i++)
        add_port(needed, reached->ports.items[i]);
}

void needs_add_searched_names(struct needs *needs)
{
    _cleanup_(table_free) struct table *domains = table_new(MAX_SEARCHED, NULL);
    table_each(entry, needs->searched) {
        const char *name = table_key(entry), *stem = table_value(entry);
        if (text_starts_with(name, stem))
            table_put(domains, TEXT_KEY(name + strlen(stem)), needs);
    }
    table_each(entry, needs->searched) {
        const char *name = table_key(entry);
        bool is_needed = *name && !is_covered(needs, domains, name) && !is_in_tunnel(needs, name);
        struct needed *needed = is_needed ? needs_entry(needs, table_value(entry)) : NULL;
        if (needed)
            needed->looked_up = true;
    }
    table_each(entry, needs->searched)
        copy_ports(needs, table_key(entry), table_value(entry));
}

void needs_spell_hosts(struct needs *needs, const struct observer *observer)
{
    table_each(entry, needs->hosts) {
        const char *host = table_key(entry);
        struct needed *needed = table_value(entry);
        if (host_is_literal(host))
            needed->spelling = xstrdup(host);
        else if (observer && find_reached(needs, host, strlen(host)))
            needed->spelling = observer_reveal_host(observer, host);
        /* A label that redaction had hidden may turn out to contain a wildcard. */
        if (needed->spelling && !host_is_literal(needed->spelling))
            free_pointer(&needed->spelling);
    }
}

static void list_host(const struct needed *needed, struct strings *allow, struct strings *notes)
{
    const char *host = needed->spelling;
    if (needed->any_port || !needed->ports.count)
        strings_add(allow, host);
    for (size_t i = 0; !needed->any_port && i < needed->ports.count; i++)
        *array_push(allow) = endpoint_text(host, needed->ports.items[i]);
    array_each(address, &needed->addresses) {
        strings_add(allow, *address);
        *array_push(notes) = xformat("lists %s: the public name %s led there, and such a name "
                                     "opens no internal address",
                                     *address, host);
    }
    if (needed->unread)
        *array_push(notes) = xformat("could not read all that was sent to %s (%s): a secret there "
                                     "gets no home, and is not stopped",
                                     host, needed->unread);
}

void needs_list(const struct needs *needs, struct strings *allow, struct strings *notes)
{
    table_each(entry, needs->tunnels)
        *array_push(notes) = xformat("leaves out every name under %s: %s",
                                     (const char *)table_key(entry), (char *)table_value(entry));
    table_each(entry, needs->hosts) {
        const char *host = table_key(entry);
        const struct needed *needed = table_value(entry);
        if (needed->left_out)
            *array_push(notes) = xformat("leaves out %s: %s", host, needed->alert);
        else if (is_in_tunnel(needs, host))
            continue;
        else if (!needed->spelling)
            *array_push(notes) = xformat("leaves out %s: part of its name could be a secret", host);
        else if (needed->looked_up || needed->any_port || needed->ports.count)
            list_host(needed, allow, notes);
        else if (needed->error)
            *array_push(notes) = xformat("leaves out %s: no connection to it succeeded (%s)", host,
                                         strerror(needed->error));
    }
    array_each(name, &needs->unusable) {
        if (!is_in_tunnel(needs, *name))
            *array_push(notes) =
                xformat("leaves out %s: it is no host name, or part of it is hidden", *name);
    }
    if (needs->overflowed)
        *array_push(notes) = xformat("holds only the first %d hosts", MAX_HOSTS);
    sort_once(allow);
}
