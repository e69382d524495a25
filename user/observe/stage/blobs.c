/* What a message holds beside plain text: compressed data to search, blobs, and unread bytes. */
#include "observe/connections/budgets.h"
#include "observe/connections/byte_list.h"
#include "observe/stage/connection.h"
#include "observe/stage/sandbox.h"

/* What a vendor puts around a token's random part, or Basic authentication before it. */
#define TOKEN_TRIMMINGS 24
/* Several processes print to one output in turn. */
#define RAW_READERS_MAX 8

struct inputs *draft_inputs(const struct draft *draft)
{
    const struct process *process =
        table_peek(draft->actor->observer->processes, KEY(draft->actor->id.pid));
    return process ? process->inputs : NULL;
}

struct content_budget *draft_budget(struct draft *draft)
{
    struct connection *connection = draft->connection;
    if (!connection->budget)
        connection->budget =
            budget_hold(draft->actor->observer->budgets, draft->actor->sandbox->serial);
    connection->budget->now = draft->actor->observer->boottime;
    return connection->budget;
}

static void count_known(const struct value_match *match, void *context)
{
    *(size_t *)context += match->end - match->start;
}

/* A known value looks random too, but it is judged as itself. */
static size_t size_beside_values(struct observer *observer, const struct blob *blob)
{
    size_t known = 0, len = blob->layer->len;
    matcher_find(observer->vault.matcher, blob->layer->data, len, MATCH_BULK, count_known, &known);
    if (!known)
        return blob->size;
    size_t rest = blob->size * (len - MIN(known, len)) / len;
    return rest < TOKEN_TRIMMINGS ? 0 : rest;
}

/* A server's own ids and a program's own output are not sent to a host of its choosing. */
static struct inputs *suspect_for(const struct draft *draft, const struct blob *blob)
{
    if (draft->connection->exit != EXIT_NETWORK || draft->from_file)
        return NULL;
    return relay_find_sender(draft->actor->observer, blob) ?: draft_inputs(draft);
}

static void add_blob(struct draft *draft, const struct blob *blob)
{
    struct observer *observer = draft->actor->observer;
    struct connection *connection = draft->connection;
    struct inputs *inputs = suspect_for(draft, blob);
    if (connection->is_hop && inputs)
        relay_note_blob(observer, blob, inputs);
    if (!connection->is_hop && !opacity_is_settled(&connection->opacity, inputs))
        opacity_add_blob(&connection->opacity, blob, size_beside_values(observer, blob), inputs);
}

/* A list of numbers is only doubtful, until the bytes that it spells are a secret or are random. */
void draft_add_blob(struct draft *draft, const struct blob *blob)
{
    _cleanup_(buffer_free) struct buffer bytes = {0};
    struct blob decoded = *blob;
    if (blob->doubtful && byte_list_decode(&bytes, blob->layer->data, blob->layer->len)) {
        struct http_part part = {.place = draft->connection->method ? PLACE_BODY : PLACE_RAW,
                                 .data = bytes.data,
                                 .len = bytes.len,
                                 .wrapping = "decimal"};
        draft_learn_shapes(draft, &part);
        draft_search(draft, &part, MATCH_BULK);
        decoded.decoded = bytes.data;
        decoded.decoded_len = bytes.len;
        decoded.doubtful = !byte_list_is_random(&bytes);
    }
    add_blob(draft, &decoded);
}

void draft_add_unread(struct draft *draft, const char *cause)
{
    if (!draft->connection->is_hop)
        opacity_add_unread(&draft->connection->opacity, cause);
}

static struct http_part raw_part(const struct unpacked *bytes)
{
    return (struct http_part){.place = PLACE_RAW,
                              .data = bytes->data,
                              .len = bytes->len,
                              .context = bytes->context,
                              .wrapping = bytes->wrapping};
}

void draft_search_unpacked(struct draft *draft, const struct unpacked *bytes)
{
    struct http_part part = raw_part(bytes);
    draft_learn_shapes(draft, &part);
    draft_search(draft, &part, MATCH_BULK);
}

static void on_unpacked(const struct unpacked *bytes, void *context)
{
    draft_search_unpacked(context, bytes);
}

static void on_decoded(const struct unpacked *bytes, void *context)
{
    struct http_part part = raw_part(bytes);
    draft_search_unlearned(context, &part);
}

static void on_blob(const struct blob *blob, void *context)
{
    draft_add_blob(context, blob);
}

static void on_unread(const char *cause, void *context)
{
    draft_add_unread(context, cause);
}

static struct content_handler handler_for(struct draft *draft)
{
    return (struct content_handler){on_unpacked, on_blob, on_unread, draft, on_decoded};
}

void draft_read_text(struct draft *draft, const char *text, size_t len)
{
    struct content_handler handler = handler_for(draft);
    content_read_text(text, len, draft_budget(draft), &handler);
}

static void end_oldest_reader(struct draft *draft)
{
    struct content_handler handler = handler_for(draft);
    struct raw_reader *oldest = draft->connection->raw_readers.items;
    content_end(oldest->content, &handler);
    content_free(&oldest->content);
    array_remove(&draft->connection->raw_readers, 0);
}

static struct content *raw_reader_of(struct draft *draft)
{
    struct connection *connection = draft->connection;
    struct content_budget *budget = draft_budget(draft);
    /* A socket is one stream, whoever writes to it. */
    struct raw_reader reader = {.pid = connection->exit == EXIT_STDOUT ? draft->actor->id.pid : 0};
    for (size_t i = 0; i < connection->raw_readers.count && !reader.content; i++) {
        if (connection->raw_readers.items[i].pid == reader.pid) {
            reader = connection->raw_readers.items[i];
            array_remove(&connection->raw_readers, i);
        }
    }
    if (connection->raw_readers.count == RAW_READERS_MAX)
        end_oldest_reader(draft);
    reader.content = reader.content ?: content_new(CODING_NONE, budget);
    *array_push(&connection->raw_readers) = reader;
    return reader.content;
}

void draft_read_raw(struct draft *draft, const struct http_part *bytes)
{
    draft_learn_shapes(draft, bytes);
    draft_search(draft, bytes, MATCH_BULK);
    if (draft->connection->is_hop)
        return;
    draft_search_pieces(draft, bytes);

    struct content_handler handler = handler_for(draft);
    struct content *content = raw_reader_of(draft);
    content_feed(content, bytes->data + bytes->context, bytes->len - bytes->context, &handler);
    content_pause(content, &handler);
}

void draft_end_raw(struct draft *draft)
{
    while (draft->connection->raw_readers.count)
        end_oldest_reader(draft);
}
