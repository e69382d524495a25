#include "observe/connections/dns.h"

#include "base/text.h"
#include "observe/common/channels.h"
#include "observe/connections/content.h"
#include "observe/names/answers.h"
#include "observe/names/domain.h"
#include "observe/names/spread_names.h"
#include "observe/sandboxes/name_service.h"
#include "protocols/dns.h"

#define LENGTH_PREFIX 2
/* What a query holds beside its name: a header, a type and class, and EDNS with a cookie. */
#define QUERY_OVERHEAD 96

/*
 * Works out whether the process made the name's longest label itself. The engine adds up such
 * labels for each process.
 */
static void judge_longest_label(struct pending_send *pending, const char *name)
{
    _cleanup_(buffer_free) struct buffer label = {0};
    struct task *task = tasks_find(pending->connections->tasks, pending->actor->id);
    add_own_label(&label, name, registered_domain(name));
    if (!task || !task_inputs(task) || !could_be_data(label.data, label.len))
        return;
    struct content_layer layer = {.data = label.data, .len = label.len};
    opacity_add_blob(&pending->connection->opacity, &(struct blob){.layer = &layer}, label.len,
                     task_inputs(task));
    if (pending->connection->opacity.made) {
        task_note_made_name(task);
        pending->actor->is_marked = true;
    }
}

void dns_add_question(struct pending_send *pending, const char *name, size_t len)
{
    pending->search.leaves = true; /* even a resolver inside the sandbox passes the name on */
    sightings_find(&pending->search, &(struct http_part){.data = name, .len = len}, MATCH_NAME);
    if (!pending->search.found.count)
        judge_longest_label(pending, name);
    const struct observer_shared *shared = pending->actor->shared;
    /*
     * The pieces of a spread secret may each be too short to be recognised and redacted. All labels
     * are hidden, so that the pieces cannot be joined from a trace.
     */
    bool pieces = spread_names_search(pending->connections->spread_names, &pending->search, name) &&
                  pending->search.found.count;
    const char *shown = pieces ? last_two_labels(name) : name;
    pending->question = safe_host(pending->actor, shown, len - (shown - name));
    if (shown != name)
        pending->question =
            fact_sink_keep_text(shared->sink, xformat(REDACTED ".%s", pending->question));
    pending->asked = pieces ? NULL : name_without_search_domain(pending->actor, name, len);
}

static bool on_message(struct pending_send *pending, const struct event *event, const char *data,
                       size_t len)
{
    _cleanup_(dns_message_free) struct dns_message message = {0};
    if (dns_parse(&message, data, len))
        return false;
    dns_add_question(pending, message.question, message.question_len);
    bool padded = len > message.question_len + QUERY_OVERHEAD;
    if (!pending->search.found.count)
        sightings_find(&pending->search, &(struct http_part){.data = data, .len = len}, MATCH_BULK);
    pending_send_report(pending);

    /* A query can carry data beside its name. That data matters if the sender chose the server. */
    struct address server = address_of(&event->write.channel.peer);
    if (padded && !sandbox_trusts_resolver(pending->actor, &server)) {
        pending->connection->needs_report = true;
        pending_send_read_text(pending, data, len);
    }
    explicit_bzero(message.question, sizeof(message.question));
    return true;
}

/* The length of the message at the front of a TCP stream, or 0 while it is not whole. */
static size_t whole_message(const struct buffer *stream)
{
    if (stream->len <= LENGTH_PREFIX)
        return 0;
    size_t len = (uint8_t)stream->data[0] << 8 | (uint8_t)stream->data[1];
    return stream->len >= LENGTH_PREFIX + len ? LENGTH_PREFIX + len : 0;
}

bool dns_on_query(struct pending_send *pending, const struct event *event)
{
    struct http_part bytes = part_of_write(event);
    const char *data = bytes.data + bytes.context;
    size_t len = bytes.len - bytes.context;
    if (event->write.channel.kind != CHANNEL_TCP)
        return on_message(pending, event, data, len);

    struct buffer *stream = &pending->connection->query;
    buffer_add(stream, data, len);
    if (stream->len <= LENGTH_PREFIX) {
        pending->connection->needs_report = false;
        return true;
    }
    bool parsed = false;
    for (size_t size; (size = whole_message(stream)); buffer_drop_front(stream, size))
        parsed = on_message(pending, event, stream->data + LENGTH_PREFIX, size - LENGTH_PREFIX);
    return parsed && !stream->len;
}

void dns_on_reply(const struct actor *actor, struct connection *connection,
                  const struct event *event)
{
    struct address server = address_of(&event->write.channel.peer);
    if (!sandbox_trusts_resolver(actor, &server))
        return;
    if (event->write.channel.kind != CHANNEL_TCP) {
        answer_by_dns(actor, event_data(event), event->data_size);
        return;
    }
    struct buffer *stream = &connection->reply;
    buffer_add(stream, event_data(event), event->data_size);
    for (size_t size; (size = whole_message(stream)); buffer_drop_front(stream, size))
        answer_by_dns(actor, stream->data + LENGTH_PREFIX, size - LENGTH_PREFIX);
}

void dns_on_libc_lookup(struct connections *connections, const struct actor *actor,
                        const struct event *event)
{
    struct connection connection = {.number = ++connections->last_number, .exit = EXIT_DNS};
    struct actor asker = *actor;
    struct pending_send pending = pending_send_for(connections, &asker, &connection);
    const char *name = event_text(event, 0);
    if (sandbox_hosts_file_has(actor->sandbox, name))
        return;
    dns_add_question(&pending, name, strlen(name) - text_ends_with(name, "."));
    pending_send_report(&pending);
    fingerprints_free(&connection.sighted);
}
