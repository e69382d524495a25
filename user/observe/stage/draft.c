/* From the bytes of a write to a fact: a send if they left the sandbox, a put if they did not. */
#include "base/text.h"
#include "observe/names/domain.h"
#include "observe/stage/as_kept.h"
#include "observe/stage/connection.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"

#define MASK_COMMAND "::add-mask::"
#define RECENT_SIGHTINGS 32
#define REMEMBERED_MAX 64

struct search {
    struct draft *draft;
    const struct http_part *part;
    const struct fingerprints *wanted; /* NULL for all */
};

/* A CI runner prints no such line, and hides the value from then on. */
static bool is_mask_command(const struct draft *draft, const struct http_part *part, size_t at)
{
    const char *data = part->data;
    if (part->wrapping || !draft->connection || draft->connection->exit != EXIT_STDOUT ||
        !draft->actor->sandbox->masks_output)
        return false;
    while (at && data[at - 1] != '\n' && data[at - 1] != '\r')
        at--;
    return !strncmp(data + at, MASK_COMMAND, strlen(MASK_COMMAND));
}

static const char *place_of(struct observer *observer, const struct http_part *part,
                            const struct value_match *match)
{
    if (part->place != PLACE_BODY || part->name)
        return safe_place(observer, part->name);
    _cleanup_free_ char *field = http_field_at(part->data, part->len, match->start, match->end);
    return safe_place(observer, field);
}

static const char *encoding_of(struct observer *observer, const struct http_part *part,
                               const struct value_match *match, bool is_named)
{
    /* Both matter only where a name could make the value a login. */
    const char *encoding = match->encoding;
    if (is_named && is_encoded_as_kept(match))
        encoding = "plain";
    else if (is_named && part->place == PLACE_BODY &&
             is_whole_as_kept(match, part->data, part->len))
        encoding = "whole";
    if (!part->wrapping)
        return encoding;
    bool plain = text_equal(encoding, "plain");
    return keep_text(observer,
                     xformat("%s%s%s", part->wrapping, plain ? "" : "+", plain ? "" : encoding));
}

static bool was_just_sighted(const struct sightings *sightings, const struct sighting *sighting)
{
    for (size_t i = sightings->count - MIN(sightings->count, RECENT_SIGHTINGS);
         i < sightings->count; i++) {
        const struct sighting *other = &sightings->items[i];
        if (other->fingerprint == sighting->fingerprint && other->place == sighting->place &&
            text_equal(other->encoding, sighting->encoding) &&
            text_equal(other->name, sighting->name))
            return true;
    }
    return false;
}

static void on_match(const struct value_match *match, void *context)
{
    const struct search *search = context;
    const struct http_part *part = search->part;
    struct draft *draft = search->draft;
    struct sighting sighting = {.place = part->place};
    /* The sensor cannot follow a short value inside the sandbox, so it marks nothing there. */
    if (match->is_short && !draft_leaves(draft))
        return;
    if (match->end <= part->context || is_mask_command(draft, part, match->start) ||
        !vault_claim(draft->actor, match, &sighting.fingerprint) ||
        (search->wanted && !fingerprints_have(search->wanted, sighting.fingerprint)) ||
        (draft->is_repeat && fingerprints_have(&draft->connection->sighted, sighting.fingerprint)))
        return;

    sighting.name = place_of(draft->actor->observer, part, match);
    sighting.encoding = encoding_of(draft->actor->observer, part, match, sighting.name);
    if (!was_just_sighted(&draft->sightings, &sighting))
        *array_push(&draft->sightings) = sighting;
}

void draft_search(struct draft *draft, const struct http_part *part, enum match_mode mode)
{
    matcher_find(draft->actor->observer->vault.matcher, part->data, part->len, mode, on_match,
                 &(struct search){draft, part, NULL});
}

void draft_search_among(struct draft *draft, const struct http_part *part,
                        const struct fingerprints *wanted)
{
    matcher_find(draft->actor->observer->vault.matcher, part->data, part->len, MATCH_BULK, on_match,
                 &(struct search){draft, part, wanted});
}

static void emit_put(const struct draft *draft)
{
    const struct connection *connection = draft->connection;
    const struct channel *channel = &connection->channel;
    if (!connection->mark && !draft->sightings.count)
        return;

    _cleanup_free_ char *name = connection_listener(connection);
    struct channel_fact put = {
        .channel = channel_number(&(struct channel_id){.inode = channel->inbox}),
        .type = channel->kind == CHANNEL_UNIX ? HOP_UNIX : HOP_LOOPBACK,
        .name = channel->kind == CHANNEL_UNIX ? connection->socket_path : name,
        .response = connection->exit == EXIT_RESPONSE,
        .sightings = LIST_OF(&draft->sightings),
    };
    emit(draft->actor, &(struct fact){.type = FACT_PUT, .channel = put});
}

static void remember(struct fingerprints *list, fingerprint_t fingerprint)
{
    if (list->count < REMEMBERED_MAX && !fingerprints_have(list, fingerprint))
        fingerprints_add(list, fingerprint);
}

/* A request with no key says nothing new: HTTP/2 may send it in the midst of another's body. */
static void note_sightings(const struct draft *draft)
{
    struct connection *connection = draft->connection;
    if (draft->has_key)
        connection->logins.count = 0;
    array_each(sighting, &draft->sightings) {
        remember(&connection->sighted, sighting->fingerprint);
        if (draft->has_key && (sighting->place == PLACE_HEADER || sighting->place == PLACE_QUERY))
            remember(&connection->logins, sighting->fingerprint);
    }
    if (draft->has_key)
        connection->unknown_key = !connection->logins.count;
}

static void describe_message(const struct draft *draft, struct send_fact *send)
{
    struct connection *connection = draft->connection;
    send->sightings = (sighting_list)LIST_OF(&draft->sightings);
    send->urls = (text_list)LIST_OF(&draft->urls);
    send->logins = (fingerprint_list)LIST_OF(&connection->logins);
    send->unknown_key = connection->unknown_key;
    send->signed_by = connection->signed_by;
    if (draft_has_news(draft)) {
        send->method = connection->method;
        send->path = connection->path;
    }
    opacity_state(&connection->opacity, send);
    if (!draft->question)
        return;
    send->exit = EXIT_DNS;
    send->question = draft->question;
    send->asked = draft->asked;
    send->domain = registered_domain(draft->question);
    send->content = READING_UNSTATED;
    connection->opacity = (struct opacity){0};
}

static void emit_send(const struct draft *draft)
{
    struct observer *observer = draft->actor->observer;
    struct connection *connection = draft->connection;
    struct fact fact = {FACT_SEND, observer->time, draft->actor->sandbox->id, draft->actor->id,
                        .send = connection_fact(connection)};
    note_sightings(draft);
    describe_message(draft, &fact.send);
    sandbox_name_address(draft->actor, &fact.send.address);

    const struct egress_control *egress = observer->options.egress;
    bool is_tls_plaintext = connection->tls == TLS_READ && connection->channel.kind == CHANNEL_TCP;
    struct send_ruling ruling = {0};
    if (egress)
        ruling = egress->judge_send(egress->context, &connection->hold, &fact, is_tls_plaintext);
    bool masked = connection->exit == EXIT_STDOUT && observer->options.masks_output &&
                  connection->channel.peer_cgroup && draft->sightings.count;
    fact.send.blocked = ruling.blocked || masked;
    connection->owes_result = true;
    emit(draft->actor, &fact);
    if (ruling.target_denied) {
        fact.type = FACT_BLOCK;
        emit(draft->actor, &fact);
    }
}

/* Of an unmarked process, that it printed or answered something opaque is of no interest. */
static bool has_new_opacity(const struct connection *connection)
{
    return connection->opacity.grew &&
           (connection->mark || connection->opacity.unread || connection->exit == EXIT_NETWORK);
}

bool draft_has_news(const struct draft *draft)
{
    return draft->has_head || draft->sightings.count || draft->urls.count ||
           has_new_opacity(draft->connection);
}

void draft_send(struct draft *draft)
{
    struct connection *connection = draft->connection;
    if (connection->unreported || draft->question || draft_has_news(draft)) {
        if (connection->is_hop && !draft->question)
            emit_put(draft);
        else
            emit_send(draft);
    }
    connection->unreported = false;
    array_free(&draft->sightings);
    strings_free(&draft->urls);
    *draft = (struct draft){.actor = draft->actor, .connection = connection};
}

void connection_release(struct observer *observer, struct connection *connection)
{
    const struct egress_control *egress = observer->options.egress;
    if (egress)
        egress->write_read(egress->context, &connection->hold, stream_is_waiting(connection));
}
