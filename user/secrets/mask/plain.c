/*
 * Masks the values that stand in the output itself. Text gets MASK for each. Other data keeps its
 * length, since the offsets in an archive depend on it.
 */
#include <ctype.h>

#include "base/text.h"
#include "secrets/discover/bulk.h"
#include "secrets/mask/layers.h"

/* Room for MATCH_LEN characters of a value in its longest form. */
#define CONTEXT 256
/* The echo of a typed key must not wait. */
#define KEPT_BACK_MIN 4
/* A log may hold a few stray control characters. A tar header alone has hundreds. */
#define CONTROLS_IN_TEXT_MAX 64
#define NEIGHBOURS 32
#define UTF8_MAX 4

/* BEL to SI are white space or steer a terminal, as ESC does. */
static bool is_control(char c)
{
    return (unsigned char)c < ' ' && (c < '\a' || c > '\x0f') && c != '\x1b';
}

/* A small record, as of MessagePack, shows what it is only by the lengths around a value. */
static bool has_binary_between(const struct buffer *text, size_t start, size_t end)
{
    for (int i = 0; i < UTF8_MAX - 1 && start && (text->data[start] & 0xc0) == 0x80; i++)
        start--;
    for (size_t at = start, len; at < end; at += len ?: 1) {
        unsigned char byte = text->data[at];
        len = utf8_char_len(text->data + at, text->len - at);
        /* From 0xc0 up lie the letters of Latin-1, and the start of a character that is cut off. */
        if (is_control(text->data[at]) || (!len && byte >= 0x80 && byte < 0xc0))
            return true;
        if (!len && byte >= 0xe0 && text->len - at < UTF8_MAX)
            break;
    }
    return false;
}

static bool is_binary(const struct plain_layer *layer, size_t start, size_t end)
{
    return !layer->terminal && (layer->controls > CONTROLS_IN_TEXT_MAX ||
                                has_binary_between(&layer->text, start - MIN(start, NEIGHBOURS),
                                                   MIN(end + NEIGHBOURS, layer->text.len)));
}

static void add_mask(struct plain_layer *layer, size_t start, size_t end, struct buffer *out)
{
    if (is_binary(layer, start, end)) {
        memset(buffer_extend(out, end - start), '*', end - start);
        layer->overwritten = true;
    } else if (!layer->hiding) {
        buffer_add_text(out, MASK);
    }
    layer->masked = true;
}

/* A value may go on in the next write, and an encoded one on the next line. */
static size_t settled_end(const struct plain_layer *layer)
{
    const char *text = layer->text.data;
    size_t len = layer->text.len, end = len;
    while (end > layer->shown && len - end < CONTEXT &&
           (isgraph((unsigned char)text[end - 1]) || end == len))
        end--;
    /* The observer learns a private key only once all of it has been printed. */
    size_t key = discover_unfinished_key(text, len);
    if (key >= layer->shown && key < len)
        return MIN(key, end);
    return len - end < KEPT_BACK_MIN ? len : end;
}

static void count_controls(struct plain_layer *layer, const char *data, size_t len)
{
    for (size_t i = 0; !layer->terminal && i < len && layer->controls <= CONTROLS_IN_TEXT_MAX; i++)
        layer->controls += is_control(data[i]);
    /* What began like text, as a PDF file does, may turn out not to be. */
    layer->overwritten |= layer->masked && layer->controls > CONTROLS_IN_TEXT_MAX;
}

bool plain_feed(struct plain_layer *layer, const char *data, size_t len, enum mask_step step,
                struct buffer *out)
{
    count_controls(layer, data, len);
    buffer_add(&layer->text, data, len);
    struct redaction redaction = {buffer_text(&layer->text), layer->text.len, NULL};
    redaction_find_known(layer->redactor, &redaction);

    size_t settled = step == MASK_MORE ? settled_end(layer) : redaction.len;
    for (size_t start = layer->shown, end; start < settled; start = end) {
        end = MIN(redaction_run_end(&redaction, start), settled);
        bool hidden = redaction.hidden && redaction.hidden[start];
        if (hidden)
            add_mask(layer, start, end, out);
        else
            buffer_add(out, redaction.text + start, end - start);
        layer->hiding = hidden;
    }
    free(redaction.hidden);

    layer->shown = MIN(settled, CONTEXT);
    buffer_drop_front(&layer->text, settled - layer->shown);
    return layer->text.len > layer->shown;
}
