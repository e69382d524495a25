#include "base/text.h"

#include <ctype.h>

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t len = strlen(text), suffix_len = strlen(suffix);
    return len >= suffix_len && strcmp(text + len - suffix_len, suffix) == 0;
}

void text_to_lower(char *text, size_t len)
{
    for (size_t i = 0; i < len; i++)
        text[i] = (char)tolower((unsigned char)text[i]);
}

void text_wipe(char **text)
{
    if (*text)
        explicit_bzero(*text, strlen(*text));
    free(take_ptr(*text));
}

const char *path_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_is_within(const char *path, const char *folder)
{
    size_t len = text_equal(folder, "/") ? 0 : strlen(folder);
    return !strncmp(path, folder, len) && (!path[len] || path[len] == '/');
}

bool path_is_within_any(const char *path, const struct strings *folders)
{
    array_each(folder, folders) {
        if (path_is_within(path, *folder))
            return true;
    }
    return false;
}

bool text_is_variable_name(const char *text)
{
    const char *end = text;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end > text && !*end && !isdigit((unsigned char)*text);
}

void trim_pasted(struct buffer *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    if (text_starts_with(buffer_text(text), mark))
        buffer_drop_front(text, strlen(mark));
    buffer_drop_front(text, strspn(buffer_text(text), " \t\r\n"));
    while (text->len && isspace((unsigned char)text->data[text->len - 1]))
        buffer_truncate(text, text->len - 1);
}

const char *environment_get(const struct strings *environment, const char *name)
{
    size_t len = strlen(name);
    array_each(entry, environment) {
        if (!strncmp(*entry, name, len) && (*entry)[len] == '=')
            return *entry + len + 1;
    }
    return NULL;
}

size_t utf8_decode(const char *text, size_t len, uint32_t *point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    *point = len ? bytes[0] : 0;
    if (*point < 0x80)
        return len > 0;

    size_t size = 2 + (*point >= 0xe0) + (*point >= 0xf0);
    if (*point < 0xc0 || *point >= 0xf8 || size > len)
        return 0;
    *point &= 0x7f >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point < smallest[size] || *point > 0x10ffff || surrogate ? 0 : size;
}

size_t utf8_char_len(const char *text, size_t len)
{
    uint32_t point;
    return utf8_decode(text, len, &point);
}

size_t utf8_prefix_len(const char *text, size_t limit)
{
    size_t len = strnlen(text, limit);
    while (len && (text[len] & 0xc0) == 0x80)
        len--;
    return len;
}

void text_add_valid(struct buffer *out, const char *bytes, size_t len)
{
    size_t copied = 0;
    for (size_t at = 0; at < len;) {
        size_t size = bytes[at] ? utf8_char_len(bytes + at, len - at) : 0;
        if (size) {
            at += size;
            continue;
        }
        buffer_add(out, bytes + copied, at - copied);
        buffer_format(out, "\\x%02x", (unsigned char)bytes[at]);
        copied = ++at;
    }
    buffer_add(out, len ? bytes + copied : "", len - copied);
}

bool text_steers_display(uint32_t point)
{
    return (point >= 0x80 && point <= 0x9f) || point == 0x61c || point == 0x200e ||
           point == 0x200f || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

void text_escape_terminal(struct buffer *out, const char *text)
{
    for (size_t at = 0, len = strlen(text); at < len;) {
        uint32_t point;
        size_t size = utf8_decode(text + at, len - at, &point);
        if (!size || point < 0x20 || point == 0x7f)
            buffer_format(out, "\\x%02x", (unsigned char)text[at]);
        else if (text_steers_display(point))
            buffer_format(out, "\\u%04x", point);
        else
            buffer_add(out, text + at, size);
        at += MAX(size, 1);
    }
}

size_t utf8_encode(uint32_t point, char *out)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t tails = (point > 0x7f) + (point > 0x7ff) + (point > 0xffff);
    out[0] = (char)(leads[tails] | point >> 6 * tails);
    for (size_t i = 1; i <= tails; i++)
        out[i] = (char)(0x80 | (point >> 6 * (tails - i) & 0x3f));
    return tails + 1;
}
