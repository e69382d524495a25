/*
 * TOML, HCL, and JSON with comments. All three nest keys and values in braces and brackets, so one
 * lenient reader serves. It does not check what the tools would refuse.
 */
#include "base/table.h"
#include "secrets/discover/formats.h"
#include "secrets/discover/quoting.h"

#define KEY_ENDS " \t\n=:,{}[]\"'#"

enum config_language {
    TOML,
    HCL,
    JSON,
};

struct config_parser {
    enum config_language language;
    const char *start;
    struct slice rest;
    struct table *tables; /* TOML's, by parent and name, since a later line may add to one */
    struct flaw flaw;
};

/* An object, and how many others it lies in. */
struct config_scope {
    cJSON *object;
    size_t depth;
};

static bool read_value(struct config_parser *parser, struct config_scope scope, struct slice key);

static bool fail(struct config_parser *parser, const char *cause)
{
    flaw_note(&parser->flaw, parser->start, parser->rest.data, cause);
    return false;
}

static bool is_next(const struct config_parser *parser, const char *characters)
{
    return slice_span((struct slice){parser->rest.data, !!parser->rest.len}, characters);
}

static void skip(struct config_parser *parser, const char *characters)
{
    parser->rest = slice_from(parser->rest, slice_span(parser->rest, characters));
}

/* Moves past white space, commas and comments. */
static void skip_to_item(struct config_parser *parser, cJSON *parent)
{
    for (struct slice *rest = &parser->rest;;) {
        skip(parser, " \t\n,");
        if (slice_starts(*rest, "#") || slice_starts(*rest, "//"))
            tree_add_unkeyed(parent, slice_cut(rest, '\n'));
        else if (slice_skip(rest, "/*"))
            tree_add_unkeyed(parent, slice_cut_at(rest, "*/"));
        else
            return;
    }
}

/*
 * In TOML's multi-line strings, a backslash at the end of a line removes the white space after it.
 */
static void add_long_string(struct buffer *out, struct slice content)
{
    while (content.len) {
        add_unescaped(out, slice_cut_at(&content, "\\\n"), ESCAPES_C);
        content = slice_from(content, slice_span(content, " \t\n"));
    }
}

static bool read_string(struct config_parser *parser, struct buffer *out)
{
    bool is_double = is_next(parser, "\"");
    bool escaped = is_double || parser->language != TOML;
    const char *triple = is_double ? "\"\"\"" : "'''";
    bool is_long = parser->language == TOML && slice_starts(parser->rest, triple);

    struct slice content;
    if (!cut_quoted(&parser->rest, is_long ? triple : triple + 2, escaped, &content))
        return fail(parser, "a quote is never closed");
    if (is_long && escaped)
        add_long_string(out, content);
    else
        add_unescaped(out, content, escaped ? ESCAPES_C : ESCAPES_NONE);
    /* The string's own last character is a quote. */
    for (; is_long && slice_skip(&parser->rest, triple + 2);)
        buffer_add_char(out, *triple);
    return true;
}

/* HCL's <<MARK and <<-MARK. */
static bool read_heredoc(struct config_parser *parser, struct buffer *out)
{
    bool is_indented = slice_skip(&parser->rest, "-");
    struct slice mark = slice_trim(slice_cut(&parser->rest, '\n')), rest = parser->rest;
    size_t indent = is_indented ? slice_span(rest, " \t") : 0;
    while (rest.len) {
        struct slice line = slice_cut(&rest, '\n'), word = slice_trim(line);
        if (word.len == mark.len && !memcmp(word.data, mark.data, mark.len)) {
            parser->rest = rest;
            return true;
        }
        line = slice_from(line, MIN(indent, slice_span(line, " \t")));
        buffer_add(out, line.data, line.len);
        buffer_add_char(out, '\n');
    }
    return fail(parser, "a here-document never ends");
}

/* A number, a date, a reference or a call. It is searched by shape alone. */
static bool read_expression(struct config_parser *parser, cJSON *parent, struct slice key)
{
    const char *start = parser->rest.data;
    for (size_t depth = 0; parser->rest.len && (depth || !is_next(parser, ",]}\n#"));) {
        struct slice content;
        depth += is_next(parser, "([{") - (depth && is_next(parser, ")]}"));
        if (!is_next(parser, "\""))
            parser->rest = slice_from(parser->rest, 1);
        else if (!cut_quoted(&parser->rest, "\"", true, &content))
            return fail(parser, "a quote is never closed");
    }

    struct slice text = slice_trim(slice_between(start, parser->rest.data));
    if (!text.len)
        return fail(parser, "expected a value");
    /* An unquoted word is invalid, but people write secrets that way, so it counts as a string. */
    if (!slice_has_any(text, " .(\"") && !slice_is(text, "null"))
        tree_add_text(parent, key, text);
    else
        tree_add_unkeyed(parent, text);
    return true;
}

static bool enter(struct config_parser *parser, struct config_scope *scope, struct slice key)
{
    if (++scope->depth >= JSON_MAX_DEPTH)
        return fail(parser, "nested too deeply");
    scope->object = tree_add_object(scope->object, key);
    return true;
}

/* Enters the TOML table of that name, which is made if it is new or is_item says so. */
static bool enter_table(struct config_parser *parser, struct config_scope *scope, struct slice name,
                        bool is_item)
{
    struct {
        const cJSON *parent;
        uint64_t name;
    } id = {scope->object, keyed_hash(name.data, name.len)};
    cJSON *known = is_item ? NULL : table_peek(parser->tables, KEY(id));
    if (known)
        *scope = (struct config_scope){known, scope->depth + 1};
    else if (enter(parser, scope, name))
        table_put(parser->tables, KEY(id), scope->object);
    return !parser->flaw.cause;
}

static bool read_name(struct config_parser *parser, struct buffer *name)
{
    buffer_truncate(name, 0);
    skip(parser, " \t");
    if (is_next(parser, "\"'"))
        return read_string(parser, name);

    size_t len = slice_span_not(parser->rest, parser->language == TOML ? KEY_ENDS "." : KEY_ENDS);
    buffer_add(name, parser->rest.data, len);
    parser->rest = slice_from(parser->rest, len);
    return len || fail(parser, "expected a key");
}

/* Reads a key. Of TOML's a.b.c and HCL's type "label", all parts but the last are entered. */
static bool read_key(struct config_parser *parser, struct config_scope *scope, struct buffer *key)
{
    while (read_name(parser, key)) {
        skip(parser, parser->language == JSON ? " \t\n" : " \t");
        bool goes_on = parser->language == TOML
                           ? slice_skip(&parser->rest, ".")
                           : parser->language == HCL && is_next(parser, "\"" LETTERS);
        if (!goes_on)
            return true;
        if (!enter_table(parser, scope, slice_of_buffer(key), false))
            return false;
    }
    return false;
}

static bool read_member(struct config_parser *parser, struct config_scope scope)
{
    _cleanup_(buffer_free) struct buffer key = {0};
    if (!read_key(parser, &scope, &key))
        return false;
    bool is_block = parser->language == HCL && is_next(parser, "{");
    if (!is_block && !slice_skip(&parser->rest, "=") && !slice_skip(&parser->rest, ":"))
        return fail(parser, parser->language == JSON ? "expected ':'" : "expected key = value");
    skip(parser, parser->language == JSON ? " \t\n" : " \t");
    return read_value(parser, scope, slice_of_buffer(&key));
}

/* Reads an object's members or a list's items, and the bracket that closes them. */
static bool read_items(struct config_parser *parser, struct config_scope scope, const char *close)
{
    for (;;) {
        skip_to_item(parser, scope.object);
        if (slice_skip(&parser->rest, close))
            return true;
        if (!parser->rest.len)
            return fail(parser, "the text ends too early");
        if (*close == '}' ? !read_member(parser, scope) : !read_value(parser, scope, slice_of("")))
            return false;
    }
}

static bool read_value(struct config_parser *parser, struct config_scope scope, struct slice key)
{
    if (slice_skip(&parser->rest, "{"))
        return enter(parser, &scope, key) && read_items(parser, scope, "}");
    if (slice_skip(&parser->rest, "["))
        return enter(parser, &scope, key) && read_items(parser, scope, "]");

    _cleanup_(buffer_free) struct buffer text = {0};
    bool is_heredoc = parser->language == HCL && slice_skip(&parser->rest, "<<");
    if (!is_heredoc && !is_next(parser, "\"'"))
        return read_expression(parser, scope.object, key);
    if (is_heredoc ? !read_heredoc(parser, &text) : !read_string(parser, &text))
        return false;
    tree_add_text(scope.object, key, slice_of_buffer(&text));

    /* An HCL string may start a longer expression, or hold quotes within ${...}. */
    skip(parser, " \t");
    bool goes_on =
        parser->language == HCL && !is_heredoc && parser->rest.len && !is_next(parser, ",]}\n#/");
    return !goes_on || read_expression(parser, scope.object, slice_of(""));
}

/* What follows the '[' of TOML's [table] or [[list.of.tables]]. */
static bool read_header(struct config_parser *parser, struct config_scope *scope)
{
    _cleanup_(buffer_free) struct buffer name = {0};
    bool is_item = slice_skip(&parser->rest, "[");
    return read_key(parser, scope, &name) &&
           (slice_skip(&parser->rest, is_item ? "]]" : "]") || fail(parser, "expected ']'")) &&
           enter_table(parser, scope, slice_of_buffer(&name), is_item);
}

static struct flaw parse(struct slice text, cJSON *root, enum config_language language)
{
    _cleanup_(table_free) struct table *tables = table_new(SIZE_MAX, NULL);
    struct config_parser parser = {language, text.data, text, tables, {0}};
    struct config_scope scope = {root, 0};
    for (skip_to_item(&parser, root); parser.rest.len && !parser.flaw.cause;
         skip_to_item(&parser, root)) {
        if (language == JSON && !is_next(&parser, "{[")) {
            fail(&parser, "expected '{' or '['");
        } else if (language == JSON) {
            read_value(&parser, scope, slice_of(""));
        } else if (language == TOML && slice_skip(&parser.rest, "[")) {
            scope = (struct config_scope){root, 0};
            read_header(&parser, &scope);
        } else {
            read_member(&parser, scope);
        }
    }
    return parser.flaw;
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
