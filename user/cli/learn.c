#include "cli/learn.h"

#include "base/log.h"
#include "base/outfile.h"
#include "base/table.h"
#include "engine/exits/whereabouts.h"
#include "observe/names/domain.h"

#define MAX_HOSTS 4096
#define MAX_PORTS 64 /* of one host; past that, it is allowed on any */

struct needed {
    ARRAY(uint16_t) ports; /* none for a name that was only looked up */
    bool any_port;
    bool suspect;
};

struct learner {
    char *path;
    struct outfile *file;
    struct table *hosts;
    struct table *tunnels; /* domains that an alert names for DNS */
    bool overflowed;
};

static void free_needed(void *value)
{
    struct needed *needed = value;
    array_free(&needed->ports);
    free(needed);
}

int learner_new(struct learner **out, const char *path)
{
    *out = NULL;
    if (!path)
        return 0;
    struct outfile *file;
    int err = outfile_prepare(&file, path, 0644);
    if (err)
        return log_errno(err, "cannot create %s", path);
    *out = xalloc(sizeof(**out));
    **out = (struct learner){xstrdup(path), file, table_new(MAX_HOSTS, free_needed),
                             table_new(MAX_HOSTS, NULL), false};
    return 0;
}

void learner_free(struct learner **learner)
{
    struct learner *taken = take_ptr(*learner);
    if (!taken)
        return;
    outfile_free(&taken->file);
    table_free(&taken->hosts);
    table_free(&taken->tunnels);
    free(taken->path);
    free(taken);
}

/* Watched code chooses the names: one that spells a wildcard must not become one. */
static struct needed *entry_for(struct learner *learner, const char *host)
{
    struct needed *needed = host ? table_peek(learner->hosts, TEXT_KEY(host)) : NULL;
    if (needed || !host || !host_is_literal(host))
        return needed;
    if (table_count(learner->hosts) < MAX_HOSTS)
        return table_put(learner->hosts, TEXT_KEY(host), xalloc(sizeof(*needed)));
    learner->overflowed = true;
    return NULL;
}

static void add(struct learner *learner, const char *host, uint16_t port)
{
    struct needed *needed = entry_for(learner, host);
    if (!needed)
        return;
    array_each(known, &needed->ports) {
        if (*known == port)
            return;
    }
    if (port && needed->ports.count < MAX_PORTS)
        *array_push(&needed->ports) = port;
    else
        needed->any_port = true;
}

/* Loopback has many names and needs no query, so it goes by its address. */
static const char *host_of(const char *name, const struct address *address,
                           char text[ADDRESS_TEXT_MAX])
{
    if (name && !address_is_loopback(address))
        return name;
    return address_is_set(address) ? address_format(address, text) : NULL;
}

void learner_add_fact(struct learner *learner, const struct engine *engine, const struct fact *fact)
{
    const struct send_fact *send = &fact->send;
    if (!learner || (fact->type != FACT_CONNECT && fact->type != FACT_SEND) || send->blocked)
        return;
    if (send->exit == EXIT_DNS)
        entry_for(learner, send->question);
    if (send->exit != EXIT_NETWORK || (send->error && send->error != EINPROGRESS))
        return;

    char address[ADDRESS_TEXT_MAX];
    add(learner, host_of(engine_peer_name(engine, fact), &send->address, address), send->port);
    if (send->target)
        add(learner, send->target, send->target_port);
}

static void suspect(struct learner *learner, const char *host)
{
    struct needed *needed = entry_for(learner, host);
    if (needed)
        needed->suspect = true;
}

void learner_add_alert(struct learner *learner, const struct alert *alert)
{
    const struct alert_destination *to = &alert->destination;
    if (!learner || !alert->has_exit || alert->severity < SEVERITY_MEDIUM)
        return;
    char address[ADDRESS_TEXT_MAX];
    if (alert->exit == EXIT_DNS && to->domain)
        table_put(learner->tunnels, TEXT_KEY(registered_domain(to->domain)), learner);
    if (alert->exit == EXIT_NETWORK) {
        suspect(learner, host_of(to->domain, &to->address, address));
        suspect(learner, to->claimed);
    }
}

static void list_host(struct strings *lines, const char *host, const struct needed *needed)
{
    if (needed->any_port || !needed->ports.count) {
        strings_add(lines, host);
        return;
    }
    array_each(port, &needed->ports) {
        struct buffer line = {0};
        format_endpoint(&line, host, *port);
        *array_push(lines) = buffer_take(&line);
    }
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Returns how many hosts were left out. */
static size_t list_hosts(const struct learner *learner, struct strings *lines)
{
    size_t left_out = 0;
    table_each(entry, learner->hosts) {
        const char *host = table_key(entry);
        const struct needed *needed = table_value(entry);
        if (needed->suspect || table_peek(learner->tunnels, TEXT_KEY(registered_domain(host))))
            left_out++;
        else
            list_host(lines, host, needed);
    }
    if (lines->count)
        qsort(lines->items, lines->count, sizeof(*lines->items), compare_texts);
    return left_out;
}

int learner_write(struct learner *learner)
{
    if (!learner)
        return 0;
    _cleanup_(strings_free) struct strings lines = {0};
    size_t left_out = list_hosts(learner, &lines);

    /* One host a line, for review. Literal hosts hold nothing that JSON would escape. */
    _cleanup_(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, "{\n  \"version\": 1,\n"
                           "  \"description\": \"The destinations that one run needed.\",\n"
                           "  \"allow\": [");
    array_each(line, &lines)
        buffer_format(&text, "%s\n    \"%s\"", line == lines.items ? "" : ",", *line);
    buffer_add_text(&text, "\n  ]\n}\n");
    int err = outfile_replace(learner->file, text.data, text.len);
    if (err)
        return log_errno(err, "cannot write %s", learner->path);

    if (left_out)
        log_warning(
            "the run was not clean: %s leaves out %zu host%s that alerts name; review the rest",
            learner->path, left_out, left_out == 1 ? "" : "s");
    if (learner->overflowed)
        log_warning("%s holds only the first %d hosts", learner->path, MAX_HOSTS);
    return 0;
}
