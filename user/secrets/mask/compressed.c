/*
 * A value inside compressed data cannot be masked, so the data is withheld. Output is unpacked a
 * slice at a time, and a slice passes once all that it unpacks to has been searched. So the text
 * before and after the compressed data still arrives.
 */
#include "base/text.h"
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

static bool holds_value(const struct redactor *redactor, const char *data, size_t len)
{
    struct redaction redaction = {data, len, NULL};
    redaction_find_known(redactor, &redaction);
    _cleanup_free_ char *hidden = redaction.hidden;
    return hidden;
}

/* Such as "base64+hex". The output is then still text, and a mask in it can be seen. */
static bool is_only_encoded(const char *wrapping)
{
    while (text_starts_with(wrapping, "base64") || text_starts_with(wrapping, "hex")) {
        const char *plus = strchr(wrapping, '+');
        if (!plus)
            return true;
        wrapping = plus + 1;
    }
    return false;
}

static void search(const struct unpacked *bytes, void *context)
{
    struct compressed_layer *layer = context;
    layer->unpacked = true;
    if (!holds_value(layer->redactor, bytes->data, bytes->len))
        return;
    layer->revealed = true;
    layer->withheld |= !is_only_encoded(bytes->wrapping);
}

/* The next layer knows some values in two encodings, and masks them without the rest of the line.
 */
static bool next_layer_masks(struct compressed_layer *layer, const char *slice, size_t len)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    size_t before = MIN(layer->held.len - layer->harmless, HELD_UNPACKED);
    buffer_add(&text, buffer_text(&layer->held) + layer->held.len - before, before);
    buffer_add(&text, slice, len);
    return holds_value(layer->redactor, buffer_text(&text), text.len);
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
    layer->withholding = layer->masked = true;
}

/* Decides on a slice that has just been unpacked. */
static void sort_slice(struct compressed_layer *layer, const char *slice, size_t len)
{
    bool compressed = layer->unpacked || content_is_waiting(layer->content);
    layer->plain_run = compressed ? 0 : layer->plain_run + len;
    if (layer->revealed && !layer->withheld && !layer->withholding)
        layer->revealed = !next_layer_masks(layer, slice, len);
    if (layer->revealed || (compressed && layer->withholding)) {
        withhold(layer, slice, len);
    } else {
        pay_newline(layer);
        buffer_add(&layer->held, slice, len);
    }
    if (layer->plain_run >= PLAIN_RUN_MIN || layer->withholding)
        layer->harmless = layer->held.len;
    layer->withholding &= layer->withheld ? layer->plain_run < PLAIN_RUN_FORGIVES : compressed;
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
    /* The observer reads the same bytes, and reports those that cannot be unpacked. */
    const struct content_handler handler = {.unpacked = search, .context = layer};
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
