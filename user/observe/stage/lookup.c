/* DNS: a question is an exit, and an answer from a configured resolver gives an address a name. */
#include "base/text.h"
#include "observe/names/domain.h"
#include "observe/stage/answers.h"
#include "observe/stage/connection.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"
#include "protocols/dns.h"

#define DOMAINS_MAX 1024
#define CHAIN_MAX 256
#define LENGTH_PREFIX 2
/* What a query holds beside its name: a header, a type and class, and EDNS with a cookie. */
#define QUERY_OVERHEAD 96

/* The questions under one domain. A secret may be spread over them, a label in each. */
struct chain {
    char last[DNS_NAME_SIZE];
    struct buffer labels;
    bool leaks;
};

static void free_chain(void *value)
{
    struct chain *chain = value;
    buffer_free(&chain->labels);
    explicit_bzero(chain, sizeof(*chain));
    free(chain);
}

void lookups_init(struct observer *observer)
{
    observer->questions = table_new(DOMAINS_MAX, free_chain);
}

static const char *last_two_labels(const char *name)
{
    const char *dot = strrchr(name, '.');
    dot = dot ? memrchr(name, '.', dot - name) : NULL;
    return dot ? dot + 1 : name;
}

/* Appends the longest label that the other name lacks: not a counter, and not a fixed part. */
static void add_own_label(struct buffer *labels, const char *name, const char *other)
{
    const char *best = name;
    size_t best_len = 0;
    for (size_t len; *name; name += len + (name[len] == '.')) {
        len = strcspn(name, ".");
        if (len > best_len && !memmem(other, strlen(other), name, len)) {
            best = name;
            best_len = len;
        }
    }
    buffer_add(labels, best, best_len);
}

/* Returns whether a secret has been spread over this domain. */
static bool search_chain(struct draft *draft, const char *name)
{
    struct table *chains = draft->actor->observer->questions;
    const char *domain = last_two_labels(name);
    uint64_t key[] = {draft->actor->sandbox->serial, keyed_hash(domain, strlen(domain))};
    struct chain *chain =
        table_get(chains, KEY(key)) ?: table_put(chains, KEY(key), xalloc(sizeof(*chain)));
    struct buffer *labels = &chain->labels;

    if (*chain->last && !text_equal(chain->last, name)) {
        if (!labels->len)
            add_own_label(labels, chain->last, name);
        buffer_drop_front(labels, labels->len - MIN(labels->len, CHAIN_MAX));
        struct http_part part = {.place = PLACE_RAW, .context = labels->len};
        add_own_label(labels, name, chain->last);
        part.data = buffer_text(labels);
        part.len = labels->len;
        if (!draft->sightings.count) {
            draft_search(draft, &part, MATCH_NAME);
            chain->leaks |= draft->sightings.count > 0;
        }
    }
    size_t len = strnlen(name, sizeof(chain->last) - 1);
    memcpy(chain->last, name, len);
    chain->last[len] = '\0';
    return chain->leaks;
}

/* The engine adds up what a process's names hold. It needs to know who made each. */
static void judge_longest_label(struct draft *draft, const char *name)
{
    _cleanup_(buffer_free) struct buffer label = {0};
    struct process *process =
        table_peek(draft->actor->observer->processes, KEY(draft->actor->id.pid));
    add_own_label(&label, name, registered_domain(name));
    if (!process || !process->inputs || !could_be_data(label.data, label.len))
        return;
    struct content_layer layer = {.data = label.data, .len = label.len};
    opacity_add_blob(&draft->connection->opacity, &(struct blob){.layer = &layer}, label.len,
                     process->inputs);
    process->makes_names |= draft->connection->opacity.made > 0;
    draft->actor->observer->marked |= process->makes_names;
}

const char *lookup_stem(const struct actor *actor, const char *name, size_t len)
{
    size_t stem = search_list_shortest_stem(&actor->sandbox->search, name, len);
    return stem ? safe_host(actor->observer, name, stem) : NULL;
}

void lookup_ask(struct draft *draft, const char *name, size_t len)
{
    draft->passed_on = true;
    draft_search(draft, &(struct http_part){.data = name, .len = len}, MATCH_NAME);
    if (!draft->sightings.count)
        judge_longest_label(draft, name);
    struct observer *observer = draft->actor->observer;
    /* Its pieces may be too short to be known one by one, and must not add up in a trace. */
    bool pieces = search_chain(draft, name) && draft->sightings.count;
    const char *shown = pieces ? last_two_labels(name) : name;
    draft->question = safe_host(observer, shown, len - (shown - name));
    if (shown != name)
        draft->question = keep_text(observer, xformat(REDACTED ".%s", draft->question));
    draft->asked = pieces ? NULL : lookup_stem(draft->actor, name, len);
}

static bool on_message(struct draft *draft, const struct event *event, const char *data, size_t len)
{
    _cleanup_(dns_message_free) struct dns_message message = {0};
    if (dns_parse(&message, data, len))
        return false;
    lookup_ask(draft, message.question, message.question_len);
    bool padded = len > message.question_len + QUERY_OVERHEAD;
    if (!draft->sightings.count)
        draft_search(draft, &(struct http_part){.data = data, .len = len}, MATCH_BULK);
    draft_send(draft);

    /* The name excuses no freight that goes to a server of the sender's own choosing. */
    struct address server = address_of(&event->write.channel.peer);
    if (padded && !sandbox_trusts_resolver(draft->actor, event->uid, &server)) {
        draft->connection->unreported = true;
        draft_read_text(draft, data, len);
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

bool on_dns_query(struct draft *draft, const struct event *event)
{
    struct http_part bytes = event_bytes(event);
    const char *data = bytes.data + bytes.context;
    size_t len = bytes.len - bytes.context;
    if (event->write.channel.kind != CHANNEL_TCP)
        return on_message(draft, event, data, len);

    struct buffer *stream = &draft->connection->query;
    buffer_add(stream, data, len);
    if (stream->len <= LENGTH_PREFIX) {
        draft->connection->unreported = false;
        return true;
    }
    bool parsed = false;
    for (size_t size; (size = whole_message(stream)); buffer_drop_front(stream, size))
        parsed = on_message(draft, event, stream->data + LENGTH_PREFIX, size - LENGTH_PREFIX);
    return parsed && !stream->len;
}

static void read_answer(const struct actor *actor, const char *data, size_t len)
{
    _cleanup_(dns_message_free) struct dns_message message = {0};
    struct search_list *search = &actor->sandbox->search;
    if (dns_parse(&message, data, len))
        return;
    if (message.no_such_name)
        search_list_note_missing(search, message.question, message.question_len);
    array_each(address, &message.addresses)
        answer_by_dns(actor, message.question, message.question_len, address);
}

void on_dns_answer(const struct actor *actor, struct connection *connection,
                   const struct event *event)
{
    struct address server = address_of(&event->write.channel.peer);
    if (!sandbox_trusts_resolver(actor, event->uid, &server))
        return;
    if (event->write.channel.kind != CHANNEL_TCP) {
        read_answer(actor, event_data(event), event->data_size);
        return;
    }
    struct buffer *stream = &connection->reply;
    buffer_add(stream, event_data(event), event->data_size);
    for (size_t size; (size = whole_message(stream)); buffer_drop_front(stream, size))
        read_answer(actor, stream->data + LENGTH_PREFIX, size - LENGTH_PREFIX);
}

void on_libc_lookup(const struct actor *actor, const struct event *event)
{
    struct connection connection = {.number = ++actor->observer->serial, .exit = EXIT_DNS};
    struct draft draft = {.actor = actor, .connection = &connection};
    const char *name = event_text(event, 0);
    if (sandbox_hosts_file_has(actor->sandbox, name))
        return;
    lookup_ask(&draft, name, strlen(name) - text_ends_with(name, "."));
    draft_send(&draft);
    fingerprints_free(&connection.sighted);
}

void on_libc_answer(const struct actor *actor, const struct event *event)
{
    const char *asked = event_text(event, 0);
    /* libc does not say under which domain it found the name, so watched code must have set none.
     */
    if (!text_ends_with(asked, ".") &&
        !search_list_has_all(&actor->sandbox->search, event_text(event, 1)))
        return;
    struct address address;
    for (size_t at = 0; at + sizeof(address) <= event->data_size; at += sizeof(address)) {
        memcpy(&address, event_data(event) + at, sizeof(address));
        answer_by_library(actor, asked, &address);
    }
}
