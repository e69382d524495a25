/* Files that hold one record per account: .netrc, .pgpass and /etc/shadow. */
#include "secrets/discover/formats.h"

#define SPACE " \t\n"

/* Appends up to the first unescaped character of ends, and moves to it. */
static void read_escaped(struct slice *text, const char *ends, struct buffer *out)
{
    while (text->len && !strchr(ends, *text->data)) {
        if (*text->data == '\\' && text->len > 1)
            *text = slice_from(*text, 1);
        buffer_add_char(out, *text->data);
        *text = slice_from(*text, 1);
    }
}

/* As in curl, a backslash is an escape only between quotes. */
static struct slice next_word(struct slice *text, struct buffer *word)
{
    buffer_truncate(word, 0);
    *text = slice_from(*text, slice_span(*text, SPACE));
    if (slice_skip(text, "\"")) {
        read_escaped(text, "\"\n", word);
        slice_skip(text, "\"");
    } else {
        buffer_add(word, text->data, slice_span_not(*text, SPACE));
        *text = slice_from(*text, MAX(word->len, 1));
    }
    return slice_unquote(slice_of_buffer(word));
}

/* A macdef in .netrc lasts until an empty line. */
static struct slice cut_macro(struct slice *text)
{
    const char *start = text->data;
    slice_cut(text, '\n');
    while (slice_trim(slice_cut(text, '\n')).len)
        continue;
    return slice_between(start, text->data);
}

struct flaw parse_netrc(struct slice text, cJSON *root)
{
    _cleanup_(buffer_free) struct buffer key_text = {0}, value_text = {0};
    cJSON *entry = tree_add_object(root, slice_of(""));
    const char *start = text.data;
    struct flaw flaw = {0};
    while ((text = slice_trim(text)).len) {
        if (*text.data == '#') {
            tree_add_unkeyed(root, slice_cut(&text, '\n'));
            continue;
        }

        struct slice key = next_word(&text, &key_text);
        if (slice_is(key, "machine") || slice_is(key, "default"))
            entry = tree_add_object(root, slice_of(""));

        if (slice_is(key, "machine") || slice_is(key, "login") || slice_is(key, "user") ||
            slice_is(key, "password") || slice_is(key, "account") || slice_is(key, "port") ||
            slice_is(key, "protocol"))
            tree_add_text(entry, key, next_word(&text, &value_text));
        else if (slice_is(key, "macdef"))
            tree_add_unkeyed(root, cut_macro(&text));
        else if (!slice_is(key, "default"))
            flaw_note(&flaw, start, text.data,
                      "expected a word such as machine, login or password");
    }
    return flaw;
}

/* Lines of fields between colons. */
static struct flaw parse_columns(struct slice text, cJSON *root, const char *const *names,
                                 size_t count)
{
    _cleanup_(buffer_free) struct buffer field = {0};
    const char *start = text.data;
    struct flaw flaw = {0};
    while (text.len) {
        struct slice line = slice_trim(slice_cut(&text, '\n'));
        if (!line.len || *line.data == '#')
            continue;

        cJSON *entry = tree_add_object(root, slice_of(""));
        for (size_t i = 0; i < count; i++) {
            if (i && !slice_skip(&line, ":")) {
                flaw_note(&flaw, start, line.data, "too few fields between colons");
                break;
            }
            buffer_truncate(&field, 0);
            read_escaped(&line, ":", &field);
            tree_add_text(entry, slice_of(names[i]), slice_trim(slice_of_buffer(&field)));
        }
    }
    return flaw;
}

struct flaw parse_pgpass(struct slice text, cJSON *root)
{
    static const char *const names[] = {"host", "port", "database", "user", "password"};
    return parse_columns(text, root, names, ARRAY_SIZE(names));
}

/* Of "$id$parameters$salt$hash" only the last part differs from one account to the next. */
struct flaw parse_shadow(struct slice text, cJSON *root)
{
    const char *start = text.data;
    struct flaw flaw = {0};
    while (text.len) {
        struct slice line = slice_trim(slice_cut(&text, '\n'));
        if (line.len && *line.data != '#' && !memchr(line.data, ':', line.len))
            flaw_note(&flaw, start, line.data, "too few fields between colons");
        slice_cut(&line, ':');
        struct slice hash = slice_cut(&line, ':');
        const char *dollar = memrchr(hash.data, '$', hash.len);
        if (dollar)
            tree_add_text(root, slice_of("hash"), slice_between(dollar + 1, slice_end(hash)));
    }
    return flaw;
}
