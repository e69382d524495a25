#include "observe/connections/content.h"

#include "observe/connections/budgets.h"
#include "observe/connections/byte_list.h"
#include "observe/connections/head_cache.h"
#include "observe/connections/relays.h"
#include "observe/connections/senders.h"
#include "observe/sightings/pieces.h"

/* What a vendor puts around a token's random part, or Basic authentication before it. */
#define TOKEN_TRIMMINGS 24
/* Several processes print to one output in turn. */
#define RAW_READERS_MAX 8

struct inputs *pending_send_inputs(const struct pending_send *pending)
{
    const struct task *task = tasks_find(pending->connections->tasks, pending->actor->id);
    return task ? task_inputs(task) : NULL;
}

struct content_budget *pending_send_budget(struct pending_send *pending)
{
    struct connection *connection = pending->connection;
    if (!connection->budget)
        connection->budget =
            budget_hold(pending->connections->budgets, pending->actor->sandbox->serial);
    connection->budget->now = pending->actor->shared->clock.boottime;
    return connection->budget;
}

static void count_known(const struct value_match *match, void *context)
{
    *(size_t *)context += match->end - match->start;
}

/* The size of a blob without the known values in it, which are reported as sightings instead. */
static size_t size_beside_values(const struct observer_shared *shared, const struct blob *blob)
{
    size_t known = 0, len = blob->layer->len;
    matcher_find(vault_matcher(shared->vault), blob->layer->data, len, MATCH_BULK, count_known,
                 &known);
    if (!known)
        return blob->size;
    size_t rest = blob->size * (len - MIN(known, len)) / len;
    return rest < TOKEN_TRIMMINGS ? 0 : rest;
}

/*
 * The inputs that must explain a blob, or NULL if nobody is suspected of making it. Responses and
 * output are not suspect, since the program does not choose where they go.
 */
static struct inputs *suspect_for(const struct pending_send *pending, const struct blob *blob)
{
    if (pending->connection->exit != EXIT_NETWORK || pending->from_file)
        return NULL;
    return relays_find_sender(pending->connections->relays, blob) ?: pending_send_inputs(pending);
}

static void add_blob(struct pending_send *pending, const struct blob *blob)
{
    const struct observer_shared *shared = pending->actor->shared;
    struct connection *connection = pending->connection;
    struct inputs *inputs = suspect_for(pending, blob);
    if (connection->is_hop && inputs)
        relays_note_blob(pending->connections->relays, blob, inputs);
    bool counts = !connection->is_hop && !opacity_is_settled(&connection->opacity, inputs);
    size_t size = counts ? size_beside_values(shared, blob) : 0;
    if (counts)
        opacity_add_blob(&connection->opacity, blob, size, inputs);
    if (size || !counts)
        head_cache_spoil_line(connection->head_cache);
}

/* A list of numbers is only doubtful, until the bytes that it spells are a secret or are random. */
void pending_send_add_blob(struct pending_send *pending, const struct blob *blob)
{
    _cleanup_(buffer_free) struct buffer bytes = {0};
    struct blob decoded = *blob;
    if (blob->doubtful && byte_list_decode(&bytes, blob->layer->data, blob->layer->len)) {
        struct http_part part = {.place = pending->connection->method ? PLACE_BODY : PLACE_RAW,
                                 .data = bytes.data,
                                 .len = bytes.len,
                                 .wrapping = "decimal"};
        sightings_learn_shapes(&pending->search, &part);
        sightings_find(&pending->search, &part, MATCH_BULK);
        decoded.decoded = bytes.data;
        decoded.decoded_len = bytes.len;
        decoded.doubtful = !byte_list_is_random(&bytes);
    }
    add_blob(pending, &decoded);
}

void pending_send_add_unread(struct pending_send *pending, const char *cause)
{
    head_cache_spoil_line(pending->connection->head_cache);
    if (!pending->connection->is_hop)
        opacity_add_unread(&pending->connection->opacity, cause);
}

void pending_send_add_encrypted_input(struct pending_send *pending)
{
    const struct sending_process *sender =
        senders_find(pending->connections->senders, pending->actor->id);
    if (!sender || !sender->encryptor)
        return;
    const char *unread = encryptor_take_findings(sender->encryptor, &pending->search);
    if (unread)
        pending_send_add_unread(pending, unread);
}

static void on_unpacked(const struct unpacked *bytes, void *context)
{
    struct pending_send *pending = context;
    sightings_find_unpacked(&pending->search, bytes);
}

static void on_decoded(const struct unpacked *bytes, void *context)
{
    struct pending_send *pending = context;
    struct http_part part = part_of_unpacked(bytes);
    sightings_find_unlearned(&pending->search, &part);
}

static void on_blob(const struct blob *blob, void *context)
{
    pending_send_add_blob(context, blob);
}

static void on_unread(const char *cause, void *context)
{
    pending_send_add_unread(context, cause);
}

static struct content_handler handler_for(struct pending_send *pending)
{
    return (struct content_handler){on_unpacked, on_blob, on_unread, pending, on_decoded};
}

void pending_send_read_text(struct pending_send *pending, const char *text, size_t len)
{
    struct content_handler handler = handler_for(pending);
    content_read_text(text, len, pending_send_budget(pending), &handler);
}

static void end_oldest_reader(struct pending_send *pending)
{
    struct content_handler handler = handler_for(pending);
    struct raw_reader *oldest = pending->connection->raw_readers.items;
    content_end(oldest->content, &handler);
    content_free(&oldest->content);
    array_remove(&pending->connection->raw_readers, 0);
}

static struct content *raw_reader_of(struct pending_send *pending)
{
    struct connection *connection = pending->connection;
    struct content_budget *budget = pending_send_budget(pending);
    /* A socket is one stream, whoever writes to it. */
    struct raw_reader reader = {.pid =
                                    connection->exit == EXIT_STDOUT ? pending->actor->id.pid : 0};
    for (size_t i = 0; i < connection->raw_readers.count && !reader.content; i++) {
        if (connection->raw_readers.items[i].pid == reader.pid) {
            reader = connection->raw_readers.items[i];
            array_remove(&connection->raw_readers, i);
        }
    }
    if (connection->raw_readers.count == RAW_READERS_MAX)
        end_oldest_reader(pending);
    reader.content = reader.content ?: content_new(CODING_NONE, budget);
    *array_push(&connection->raw_readers) = reader;
    return reader.content;
}

void pending_send_read_raw(struct pending_send *pending, const struct http_part *bytes)
{
    sightings_learn_shapes(&pending->search, bytes);
    sightings_find(&pending->search, bytes, MATCH_BULK);
    if (pending->connection->is_hop)
        return;
    sent_pieces_search(pending->connections->pieces, &pending->search, bytes);

    struct content_handler handler = handler_for(pending);
    struct content *content = raw_reader_of(pending);
    content_feed(content, bytes->data + bytes->context, bytes->len - bytes->context, &handler);
    content_pause(content, &handler);
}

void pending_send_end_raw(struct pending_send *pending)
{
    while (pending->connection->raw_readers.count)
        end_oldest_reader(pending);
}
