/*
 * TOML, HCL, and JSON with comments. All three nest keys and values in braces and brackets, so one
 * lenient reader serves. It does not check what the tools would refuse.
 */
#include "base/table.h"
#include "secrets/discover/formats.h"
#include "secrets/discover/quoting.h"

#define KEY_ENDS " \t\n=:,{}[]\"'#"

enum language {
    TOML,
    HCL,
    JSON,
};

struct reader {
    enum language language;
    const char *start;
    struct slice rest;
    struct table *tables; /* TOML's, by parent and name, since a later line may add to one */
    struct flaw flaw;
};

/* An object, and how many others it lies in. */
struct scope {
    cJSON *object;
    size_t depth;
};

static bool read_value(struct reader *reader, struct scope scope, struct slice key);

static bool fail(struct reader *reader, const char *cause)
{
    flaw_note(&reader->flaw, reader->start, reader->rest.data, cause);
    return false;
}

static bool is_next(const struct reader *reader, const char *characters)
{
    return slice_span((struct slice){reader->rest.data, !!reader->rest.len}, characters);
}

static void skip(struct reader *reader, const char *characters)
{
    reader->rest = slice_from(reader->rest, slice_span(reader->rest, characters));
}

/* Moves past white space, commas and comments. */
static void skip_to_item(struct reader *reader, cJSON *parent)
{
    for (struct slice *rest = &reader->rest;;) {
        skip(reader, " \t\n,");
        if (slice_starts(*rest, "#") || slice_starts(*rest, "//"))
            tree_add_remark(parent, slice_cut(rest, '\n'));
        else if (slice_skip(rest, "/*"))
            tree_add_remark(parent, slice_cut_at(rest, "*/"));
        else
            return;
    }
}

/* In TOML, a backslash at the end of a line takes the white space after it away. */
static void add_long_string(struct buffer *out, struct slice content)
{
    while (content.len) {
        add_unescaped(out, slice_cut_at(&content, "\\\n"), ESCAPES_C);
        content = slice_from(content, slice_span(content, " \t\n"));
    }
}

static bool read_string(struct reader *reader, struct buffer *out)
{
    bool is_double = is_next(reader, "\"");
    bool escaped = is_double || reader->language != TOML;
    const char *triple = is_double ? "\"\"\"" : "'''";
    bool is_long = reader->language == TOML && slice_starts(reader->rest, triple);

    struct slice content;
    if (!cut_quoted(&reader->rest, is_long ? triple : triple + 2, escaped, &content))
        return fail(reader, "a quote is never closed");
    if (is_long && escaped)
        add_long_string(out, content);
    else
        add_unescaped(out, content, escaped ? ESCAPES_C : ESCAPES_NONE);
    for (; is_long && slice_skip(&reader->rest, triple + 2);) /* it ends with a quote of its own */
        buffer_add_char(out, *triple);
    return true;
}

/* HCL's <<MARK and <<-MARK. */
static bool read_heredoc(struct reader *reader, struct buffer *out)
{
    bool is_indented = slice_skip(&reader->rest, "-");
    struct slice mark = slice_trim(slice_cut(&reader->rest, '\n')), rest = reader->rest;
    size_t indent = is_indented ? slice_span(rest, " \t") : 0;
    while (rest.len) {
        struct slice line = slice_cut(&rest, '\n'), word = slice_trim(line);
        if (word.len == mark.len && !memcmp(word.data, mark.data, mark.len)) {
            reader->rest = rest;
            return true;
        }
        line = slice_from(line, MIN(indent, slice_span(line, " \t")));
        buffer_add(out, line.data, line.len);
        buffer_add_char(out, '\n');
    }
    return fail(reader, "a here-document never ends");
}

/* A number, a date, a reference or a call. It is searched by shape alone. */
static bool read_expression(struct reader *reader, cJSON *parent, struct slice key)
{
    const char *start = reader->rest.data;
    for (size_t depth = 0; reader->rest.len && (depth || !is_next(reader, ",]}\n#"));) {
        struct slice content;
        depth += is_next(reader, "([{") - (depth && is_next(reader, ")]}"));
        if (!is_next(reader, "\""))
            reader->rest = slice_from(reader->rest, 1);
        else if (!cut_quoted(&reader->rest, "\"", true, &content))
            return fail(reader, "a quote is never closed");
    }

    struct slice text = slice_trim(slice_between(start, reader->rest.data));
    if (!text.len)
        return fail(reader, "expected a value");
    /* People leave the quotes out, and the secret is in the file all the same. */
    if (!slice_has_any(text, " .(\"") && !slice_is(text, "null"))
        tree_add_text(parent, key, text);
    else
        tree_add_remark(parent, text);
    return true;
}

static bool enter(struct reader *reader, struct scope *scope, struct slice key)
{
    if (++scope->depth >= JSON_MAX_DEPTH)
        return fail(reader, "nested too deeply");
    scope->object = tree_add_object(scope->object, key);
    return true;
}

/* Enters the TOML table of that name, which is made if it is new or is_item says so. */
static bool enter_table(struct reader *reader, struct scope *scope, struct slice name, bool is_item)
{
    struct {
        const cJSON *parent;
        uint64_t name;
    } id = {scope->object, keyed_hash(name.data, name.len)};
    cJSON *known = is_item ? NULL : table_peek(reader->tables, KEY(id));
    if (known)
        *scope = (struct scope){known, scope->depth + 1};
    else if (enter(reader, scope, name))
        table_put(reader->tables, KEY(id), scope->object);
    return !reader->flaw.cause;
}

static bool read_name(struct reader *reader, struct buffer *name)
{
    buffer_truncate(name, 0);
    skip(reader, " \t");
    if (is_next(reader, "\"'"))
        return read_string(reader, name);

    size_t len = slice_span_not(reader->rest, reader->language == TOML ? KEY_ENDS "." : KEY_ENDS);
    buffer_add(name, reader->rest.data, len);
    reader->rest = slice_from(reader->rest, len);
    return len || fail(reader, "expected a key");
}

/* Reads a key. Of TOML's a.b.c and HCL's type "label", all parts but the last are entered. */
static bool read_key(struct reader *reader, struct scope *scope, struct buffer *key)
{
    while (read_name(reader, key)) {
        skip(reader, reader->language == JSON ? " \t\n" : " \t");
        bool goes_on = reader->language == TOML
                           ? slice_skip(&reader->rest, ".")
                           : reader->language == HCL && is_next(reader, "\"" LETTERS);
        if (!goes_on)
            return true;
        if (!enter_table(reader, scope, slice_of_buffer(key), false))
            return false;
    }
    return false;
}

static bool read_member(struct reader *reader, struct scope scope)
{
    _cleanup_(buffer_free) struct buffer key = {0};
    if (!read_key(reader, &scope, &key))
        return false;
    bool is_block = reader->language == HCL && is_next(reader, "{");
    if (!is_block && !slice_skip(&reader->rest, "=") && !slice_skip(&reader->rest, ":"))
        return fail(reader, reader->language == JSON ? "expected ':'" : "expected key = value");
    skip(reader, reader->language == JSON ? " \t\n" : " \t");
    return read_value(reader, scope, slice_of_buffer(&key));
}

/* Reads an object's members or a list's items, and the bracket that closes them. */
static bool read_items(struct reader *reader, struct scope scope, const char *close)
{
    for (;;) {
        skip_to_item(reader, scope.object);
        if (slice_skip(&reader->rest, close))
            return true;
        if (!reader->rest.len)
            return fail(reader, "the text ends too early");
        if (*close == '}' ? !read_member(reader, scope) : !read_value(reader, scope, slice_of("")))
            return false;
    }
}

static bool read_value(struct reader *reader, struct scope scope, struct slice key)
{
    if (slice_skip(&reader->rest, "{"))
        return enter(reader, &scope, key) && read_items(reader, scope, "}");
    if (slice_skip(&reader->rest, "["))
        return enter(reader, &scope, key) && read_items(reader, scope, "]");

    _cleanup_(buffer_free) struct buffer text = {0};
    bool is_heredoc = reader->language == HCL && slice_skip(&reader->rest, "<<");
    if (!is_heredoc && !is_next(reader, "\"'"))
        return read_expression(reader, scope.object, key);
    if (is_heredoc ? !read_heredoc(reader, &text) : !read_string(reader, &text))
        return false;
    tree_add_text(scope.object, key, slice_of_buffer(&text));

    /* An HCL string may start a longer expression, or hold quotes within ${...}. */
    skip(reader, " \t");
    bool goes_on =
        reader->language == HCL && !is_heredoc && reader->rest.len && !is_next(reader, ",]}\n#/");
    return !goes_on || read_expression(reader, scope.object, slice_of(""));
}

/* What follows the '[' of TOML's [table] or [[list.of.tables]]. */
static bool read_header(struct reader *reader, struct scope *scope)
{
    _cleanup_(buffer_free) struct buffer name = {0};
    bool is_item = slice_skip(&reader->rest, "[");
    return read_key(reader, scope, &name) &&
           (slice_skip(&reader->rest, is_item ? "]]" : "]") || fail(reader, "expected ']'")) &&
           enter_table(reader, scope, slice_of_buffer(&name), is_item);
}

static struct flaw parse(struct slice text, cJSON *root, enum language language)
{
    _cleanup_(table_free) struct table *tables = table_new(SIZE_MAX, NULL);
    struct reader reader = {language, text.data, text, tables, {0}};
    struct scope scope = {root, 0};
    for (skip_to_item(&reader, root); reader.rest.len && !reader.flaw.cause;
         skip_to_item(&reader, root)) {
        if (language == JSON && !is_next(&reader, "{[")) {
            fail(&reader, "expected '{' or '['");
        } else if (language == JSON) {
            read_value(&reader, scope, slice_of(""));
        } else if (language == TOML && slice_skip(&reader.rest, "[")) {
            scope = (struct scope){root, 0};
            read_header(&reader, &scope);
        } else {
            read_member(&reader, scope);
        }
    }
    return reader.flaw;
}

struct flaw parse_toml(struct slice text, cJSON *root)
{
    return parse(text, root, TOML);
}

struct flaw parse_hcl(struct slice text, cJSON *root)
{
    return parse(text, root, HCL);
}

struct flaw parse_json(struct slice text, cJSON *root)
{
    cJSON *document;
    if (json_parse(&document, text.data, text.len, NULL))
        return parse(text, root, JSON);
    cJSON_AddItemToObject(root, "", document);
    return (struct flaw){0};
}
