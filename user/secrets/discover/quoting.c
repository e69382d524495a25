#include "secrets/discover/quoting.h"

#include "base/text.h"

#define WORD_ENDS " \t\n;&|<>()"
#define LAST_CODE_POINT 0x10ffff

/* Reads up to so many digits. Returns 0 if there are none. */
static uint32_t cut_number(struct slice *text, size_t digits_max, int base)
{
    char digits[9] = {0};
    struct slice head = {text->data, MIN(text->len, digits_max)};
    head.len = slice_span(head, base == 8 ? "01234567" : HEX_DIGITS);
    memcpy(digits, head.data, head.len);
    *text = slice_from(*text, head.len);
    return strtoul(digits, NULL, base);
}

/* Reads what follows a backslash. Returns false if that is no escape. */
static bool add_escape(struct buffer *out, struct slice *text, const char *escapes)
{
    static const char letters[] = "abefnrtv", controls[] = "\a\b\033\f\n\r\t\v";
    char c = *text->data;
    bool is_octal = c >= '0' && c <= '7';
    if (!c || !strchr(escapes, is_octal ? '0' : c))
        return false;

    struct slice rest = slice_from(*text, !is_octal);
    if (is_octal || c == 'x') {
        c = (char)cut_number(&rest, is_octal ? 3 : 2, is_octal ? 8 : 16);
        if (!c)
            return false;
        buffer_add_char(out, c);
    } else if (c == 'u' || c == 'U') {
        uint32_t point = cut_number(&rest, c == 'u' ? 4 : 8, 16);
        if (!point || point > LAST_CODE_POINT)
            return false;
        char character[4];
        buffer_add(out, character, utf8_encode(point, character));
    } else if (c != '\n') { /* an escaped line break joins two lines */
        buffer_add(out, strchr(letters, c) ? controls + (strchr(letters, c) - letters) : &c, 1);
    }
    *text = rest;
    return true;
}

void add_unescaped(struct buffer *out, struct slice text, const char *escapes)
{
    for (const char *at; (at = memchr(text.data, '\\', text.len));) {
        buffer_add(out, text.data, at - text.data);
        text = slice_between(at + 1, slice_end(text));
        if (!text.len || !add_escape(out, &text, escapes))
            buffer_add_char(out, '\\');
    }
    buffer_add(out, text.data, text.len);
}

bool cut_quoted(struct slice *text, const char *quote, bool escaped, struct slice *content)
{
    struct slice inside = slice_from(*text, strlen(quote));
    for (size_t i = 0; i < inside.len; i += escaped && inside.data[i] == '\\' ? 2 : 1) {
        if (inside.data[i] == *quote && slice_starts(slice_from(inside, i), quote)) {
            *content = (struct slice){inside.data, i};
            *text = slice_from(inside, i + strlen(quote));
            return true;
        }
    }
    return false;
}

struct slice cut_comment(struct slice *line, const char *starters)
{
    size_t len = MIN(line->len, 1);
    while (len < line->len &&
           !(strchr(starters, line->data[len]) && strchr(" \t", line->data[len - 1])))
        len++;
    struct slice comment = slice_from(*line, len);
    line->len = len;
    return comment;
}

/* The length of the $(...), ${...} or `...` that starts the text, within one line. */
static size_t expansion_len(struct slice text)
{
    const char *brackets = *text.data == '`' ? "\n`" : text.data[1] == '(' ? "()" : "{}";
    size_t len = *text.data == '`' ? 1 : 2;
    for (size_t depth = 1; depth && len < text.len && text.data[len] != '\n'; len++)
        depth += (text.data[len] == brackets[0]) - (text.data[len] == brackets[1]);
    return len;
}

static bool add_quoted(struct slice *text, const char *quote, const char *escapes,
                       struct buffer *out)
{
    struct slice content;
    if (!cut_quoted(text, quote, *escapes, &content))
        return false;
    add_unescaped(out, content, escapes);
    return true;
}

static bool add_word_part(struct slice *text, struct buffer *out)
{
    if (slice_starts(*text, "$'") && slice_skip(text, "$"))
        return add_quoted(text, "'", "abefnrtv\\\"'?xuU0", out);
    if (slice_starts(*text, "'"))
        return add_quoted(text, "'", ESCAPES_NONE, out);
    if (slice_starts(*text, "\""))
        return add_quoted(text, "\"", "\"\\$`\n", out);
    if (slice_skip(text, "\\\n"))
        return true;

    bool expands = slice_starts(*text, "$(") || slice_starts(*text, "${") || *text->data == '`';
    size_t len = expands ? expansion_len(*text) : 1;
    if (text->len > 1)
        slice_skip(text, "\\");
    buffer_add(out, text->data, len);
    *text = slice_from(*text, len);
    return true;
}

bool cut_shell_word(struct slice *text, struct buffer *out)
{
    struct slice rest = *text;
    while (rest.len && !strchr(WORD_ENDS, *rest.data)) {
        if (!add_word_part(&rest, out))
            return false;
    }
    *text = rest;
    return true;
}
