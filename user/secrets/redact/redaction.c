/* A struct redaction: a text, and a flag for each byte that says whether it is hidden. */
#include "secrets/redact/internal.h"

struct slice redaction_text(const struct redaction *redaction)
{
    return (struct slice){redaction->text, redaction->len};
}

void redaction_hide(struct redaction *redaction, struct slice part, enum hidden_as reason)
{
    if (!part.len)
        return;
    if (!redaction->hidden)
        redaction->hidden = xalloc(redaction->len);
    char *flags = redaction->hidden + (part.data - redaction->text);
    for (size_t i = 0; i < part.len; i++)
        flags[i] = (char)MAX(flags[i], (char)reason);
}

void redaction_free(struct redaction *redaction)
{
    free(take_ptr(redaction->hidden));
}

size_t redaction_run_end(const struct redaction *redaction, size_t start)
{
    const char *hidden = redaction->hidden;
    if (!hidden)
        return redaction->len;
    size_t end = start;
    while (end < redaction->len && !hidden[end] == !hidden[start])
        end++;
    return end;
}

struct slice next_run(struct slice *text)
{
    const char *start = text->data, *limit = slice_end(*text);
    while (start < limit && !is_letter_or_digit(*start))
        start++;
    const char *end = start;
    while (end < limit && is_letter_or_digit(*end))
        end++;
    *text = slice_between(end, limit);
    return slice_between(start, end);
}
