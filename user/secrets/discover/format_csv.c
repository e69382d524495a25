/* A table whose first row names its columns, as consoles and browsers export logins (RFC 4180). */
#include <ctype.h>

#include "secrets/discover/formats.h"

#define TITLE_MAX 64 /* every row copies each title, so titles are cut short */

/* Moves past a field and what ends it. Returns whether its row goes on. */
static bool read_field(struct slice *text, struct buffer *field)
{
    buffer_truncate(field, 0);
    for (bool quoted = slice_skip(text, "\""); quoted;) {
        struct slice part = slice_cut(text, '"');
        buffer_add(field, part.data, part.len);
        quoted = slice_skip(text, "\"");
        buffer_add_text(field, quoted ? "\"" : "");
    }
    size_t len = slice_span_not(*text, ",\n");
    buffer_add(field, text->data, len);
    bool goes_on = slice_starts(slice_from(*text, len), ",");
    *text = slice_from(*text, len + 1);
    return goes_on;
}

/* "Secret access key" is the key SecretAccessKey. */
static char *key_of(struct slice title)
{
    struct buffer key = {0};
    for (size_t i = 0; i < MIN(title.len, TITLE_MAX); i++) {
        int c = (unsigned char)title.data[i];
        if (c != ' ')
            buffer_add_char(&key, (char)(i && title.data[i - 1] == ' ' ? toupper(c) : c));
    }
    return buffer_take(&key);
}

struct flaw parse_csv(struct slice text, cJSON *root)
{
    _cleanup_(buffer_free) struct buffer field = {0};
    _cleanup_(strings_free) struct strings keys = {0};
    text = slice_trim(text);
    for (bool goes_on = true; goes_on;) {
        goes_on = read_field(&text, &field);
        tree_add_unkeyed(root, slice_of_buffer(&field)); /* the file may have no titles */
        *array_push(&keys) = key_of(slice_of_buffer(&field));
    }
    struct flaw flaw = {1, keys.count < 2 ? "expected titles with commas between" : NULL};
    while (text.len) {
        cJSON *row = tree_add_object(root, slice_of(""));
        bool goes_on = true;
        for (size_t i = 0; goes_on; i++) {
            goes_on = read_field(&text, &field);
            tree_add_text(row, slice_of(i < keys.count ? keys.items[i] : ""),
                          slice_of_buffer(&field));
        }
    }
    return flaw;
}
