/*
 * A value inside compressed data cannot be masked, so the data is withheld. Output is unpacked a
 * slice at a time, and a slice passes once all that it unpacks to has been searched. So the text
 * before and after the compressed data still arrives.
 */
#include "secrets/mask/layers.h"

#define SLICE_MAX 1024
/* A match needs MATCH_LEN characters of a value. The first of them lie in the bytes before. */
#define HELD_UNPACKED ((size_t)1 << 10)
/* A whole zstd block of 128 KiB, in hex with line breaks. */
#define HELD_WAITING ((size_t)512 << 10)
/* A few bytes of compressed data may unpack to nothing. This many are something else. */
#define PLAIN_RUN_MIN 256
/* After this many, new compressed data is judged by itself. */
#define PLAIN_RUN_FORGIVES 4096

static void search(const struct unpacked *bytes, void *context)
{
    struct compressed_layer *layer = context;
    struct redaction redaction = {bytes->data, bytes->len, NULL};
    hide_known(layer->vault, &redaction);
    layer->unpacked = true;
    layer->revealed |= redaction.hidden != NULL;
    free(redaction.hidden);
}

static void ignore_blob(_unused_ const struct blob *blob, _unused_ void *context)
{
}

/* The secrets stage reads the same bytes, and reports what it cannot. */
static void ignore_unread(_unused_ const char *cause, _unused_ void *context)
{
}

static void pay_newline(struct compressed_layer *layer)
{
    if (layer->owes_newline)
        buffer_add_char(&layer->held, '\n');
    layer->owes_newline = false;
}

static void withhold(struct compressed_layer *layer, const char *slice, size_t len)
{
    struct buffer *held = &layer->held;
    if (len)
        layer->owes_newline = slice[len - 1] == '\n';
    if (layer->withholding)
        return;
    if (!len)
        layer->owes_newline = held->len > layer->harmless && held->data[held->len - 1] == '\n';
    buffer_truncate(held, layer->harmless);
    buffer_add_text(held, MASK);
    layer->harmless = held->len;
    layer->withholding = layer->withheld = true;
}

/* Decides on a slice that has just been unpacked. */
static void sort_slice(struct compressed_layer *layer, const char *slice, size_t len)
{
    bool compressed = layer->unpacked || content_is_waiting(layer->content);
    layer->plain_run = compressed ? 0 : layer->plain_run + len;
    if (layer->revealed || (compressed && layer->withholding)) {
        withhold(layer, slice, len);
    } else {
        pay_newline(layer);
        buffer_add(&layer->held, slice, len);
    }
    if (layer->plain_run >= PLAIN_RUN_MIN || layer->withholding)
        layer->harmless = layer->held.len;
    layer->withholding &= layer->plain_run < PLAIN_RUN_FORGIVES;
    layer->unpacked = layer->revealed = false;
}

static void release(struct compressed_layer *layer, enum mask_step step, struct buffer *out)
{
    size_t kept = step == MASK_MORE ? HELD_UNPACKED : 0;
    if (step != MASK_END && content_is_waiting(layer->content))
        kept = HELD_WAITING;
    size_t len = MAX(layer->harmless, layer->held.len - MIN(layer->held.len, kept));
    buffer_add(out, buffer_text(&layer->held), len);
    buffer_drop_front(&layer->held, len);
    layer->harmless = 0;
}

bool compressed_feed(struct compressed_layer *layer, const char *data, size_t len,
                     enum mask_step step, struct buffer *out)
{
    const struct content_handler handler = {search, ignore_blob, ignore_unread, layer};
    /* The command waits for its output to be read, so only one call's work needs a bound. */
    layer->budget.spent_until = 0;
    for (size_t at = 0, size; at < len; at += size) {
        size = MIN(len - at, SLICE_MAX);
        const char *newline = memchr(data + at, '\n', size);
        size = newline ? (size_t)(newline + 1 - (data + at)) : size;
        content_feed(layer->content, data + at, size, &handler);
        sort_slice(layer, data + at, size);
    }
    if (step != MASK_MORE) {
        (step == MASK_END ? content_end : content_pause)(layer->content, &handler);
        sort_slice(layer, "", 0);
    }
    release(layer, step, out);
    return layer->held.len || layer->owes_newline;
}
