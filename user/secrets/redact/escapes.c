/*
 * Undoes one kind of escape at a time, and remembers where each byte came from. A password may
 * itself hold a '%' or a backslash, and undoing both kinds at once would change it.
 */
#include "base/text.h"
#include "secrets/redact/internal.h"

/* Reads count digits at an offset. Returns where they end, or 0. */
static size_t read_number(struct slice text, size_t at, size_t count, unsigned base,
                          uint32_t *value)
{
    *value = 0;
    for (size_t i = at; i < at + count; i++) {
        int digit = i < text.len ? hex_digit_value(text.data[i]) : -1;
        if (digit < 0 || (unsigned)digit >= base)
            return 0;
        *value = *value * base + digit;
    }
    return at + count;
}

static size_t read_backslash(struct slice text, uint32_t *value)
{
    static const char controls[128] = {['n'] = '\n', ['r'] = '\r', ['t'] = '\t'};
    *value = '\'';
    if (slice_starts(text, "'\\''") || slice_starts(text, "'\"'\"'"))
        return text.data[1] == '"' ? 5 : 4;
    if (*text.data != '\\' || text.len < 2 || !text.data[1])
        return 0;

    uint8_t c = text.data[1];
    if (c == 'x' || c == 'u')
        return read_number(text, 2, c == 'x' ? 2 : 4, 16, value);
    if (c >= '0' && c <= '3')
        return read_number(text, 1, 3, 8, value);
    *value = c < sizeof(controls) && controls[c] ? (uint8_t)controls[c] : c;
    if (c == '\n') /* an escaped line break joins two lines */
        *value = ' ';
    return isalnum(c) && !controls[c] ? 0 : 2;
}

/* Appends what the escape at the start of the text stands for. Returns its length, or 0. */
static size_t undo_escape(struct slice text, enum escaping escaping, struct buffer *out)
{
    uint32_t value = 0;
    size_t len = 0;
    if (escaping == ESCAPING_BACKSLASH)
        len = read_backslash(text, &value);
    else if (*text.data == '%')
        len = read_number(text, 1, 2, 16, &value);
    if (!len)
        return 0;

    /* A \u escape stands for a character, which is written as UTF-8. Any other is a byte. */
    char bytes[4] = {(char)value};
    buffer_add(out, bytes, text.data[1] == 'u' ? utf8_encode(value, bytes) : 1);
    return len;
}

bool layer_open(struct unescaped_layer *layer, const struct redaction *outer,
                enum escaping escaping)
{
    struct slice text = redaction_text(outer);
    if (escaping == ESCAPING_PERCENT ? !slice_find(text, "%")
                                     : !slice_find(text, "\\") && !slice_find(text, "'\"'"))
        return false;

    *layer = (struct unescaped_layer){.starts = xalloc((text.len + 1) * sizeof(uint32_t))};
    for (size_t at = 0, len; at < text.len; at += len ?: 1) {
        size_t written = layer->text.len;
        len = undo_escape(slice_from(text, at), escaping, &layer->text);
        if (!len)
            buffer_add_char(&layer->text, text.data[at]);
        while (written < layer->text.len)
            layer->starts[written++] = at;
    }
    layer->starts[layer->text.len] = text.len;
    layer->redaction = (struct redaction){layer->text.data, layer->text.len, NULL};
    if (layer->text.len == text.len) {
        layer_close(layer, NULL);
        return false;
    }
    for (size_t i = 0; outer->hidden && i < layer->text.len; i++) {
        char reason = outer->hidden[layer->starts[i]];
        redaction_hide(&layer->redaction, (struct slice){layer->text.data + i, reason != 0},
                       reason);
    }
    return true;
}

void layer_close(struct unescaped_layer *layer, struct redaction *outer)
{
    const char *hidden = layer->redaction.hidden;
    for (size_t i = 0; hidden && i < layer->text.len; i++) {
        if (hidden[i])
            redaction_hide(
                outer,
                slice_between(outer->text + layer->starts[i], outer->text + layer->starts[i + 1]),
                hidden[i]);
    }
    redaction_free(&layer->redaction);
    buffer_free(&layer->text);
    free(layer->starts);
}
