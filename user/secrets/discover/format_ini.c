/* Files of "key = value" lines: INI and its relatives, and .npmrc. */
#include "secrets/discover/formats.h"
#include "secrets/discover/quoting.h"

struct ini_parser {
    const char *separators;
    const char *start;
    cJSON *root;
    cJSON *section;
    struct flaw flaw;
};

static void read_value(struct ini_parser *parser, struct slice key, struct slice value)
{
    struct slice rest = slice_trim(value), content;
    bool is_double = slice_starts(rest, "\"");
    if ((is_double || slice_starts(rest, "'")) &&
        cut_quoted(&rest, is_double ? "\"" : "'", is_double, &content)) {
        _cleanup_(buffer_free) struct buffer text = {0};
        add_unescaped(&text, content, is_double ? "n\"\\$`" : ESCAPES_NONE);
        tree_add_alternative(tree_add_text(parser->section, key, slice_of_buffer(&text)), content);
    } else {
        rest = cut_comment(&value, "#;");
        tree_add_text(parser->section, key, slice_trim(value));
    }
    tree_add_unkeyed(parser->section, rest);
}

/*
 * A section's name may be a host only if it is quoted, as in Git's [http "https://host/"]. An
 * unquoted name is cut at its first dot, so that TOML's [a.b] is not taken for a host.
 */
static void read_section(struct ini_parser *parser, struct slice line)
{
    struct slice name = slice_from(line, 1);
    name = slice_cut(&name, ']');
    if (memchr(name.data, '"', name.len)) {
        slice_cut(&name, '"');
        name = slice_cut(&name, '"');
    } else {
        name.len = slice_span_not(name, ".");
    }
    parser->section = tree_add_object(parser->root, slice_trim(name));
    if (slice_find(name, "://"))
        tree_add_unkeyed(parser->section, name); /* [url "https://user:password@host/"] */
}

static struct slice clean_key(struct slice key)
{
    key = slice_trim(key);
    struct slice rest = key;
    if (slice_skip(&rest, "export") && slice_span(rest, " \t"))
        key = slice_trim(rest);
    if (slice_skip(&key, "\"") && key.len)
        key.len--;
    return key;
}

static void read_line(struct ini_parser *parser, struct slice line)
{
    size_t key_len = slice_span_not(line, parser->separators);
    struct slice key = clean_key((struct slice){line.data, key_len});
    bool is_url = slice_starts(slice_from(line, key_len), "://");

    if (*line.data == '[') {
        read_section(parser, line);
    } else if (*line.data == '#' || *line.data == ';' || is_url) {
        tree_add_unkeyed(parser->section, line);
    } else if (key_len < line.len && line.data[key_len] && key.len) {
        read_value(parser, key, slice_from(line, key_len + 1));
    } else {
        tree_add_unkeyed(parser->section, line);
        if (holds_opaque_blob(line.data, line.len))
            flaw_note(&parser->flaw, parser->start, line.data, "expected NAME=value");
    }
}

static struct flaw parse_lines(struct slice text, cJSON *root, const char *separators)
{
    struct ini_parser parser = {separators, text.data, root, root, {0}};
    while (text.len) {
        struct slice line = slice_trim(slice_cut(&text, '\n'));
        if (line.len)
            read_line(&parser, line);
    }
    return parser.flaw;
}

struct flaw parse_ini(struct slice text, cJSON *root)
{
    return parse_lines(text, root, "=:");
}

/* "//host/path/:_authToken" becomes _authToken in a section named after the host. */
struct flaw parse_npmrc(struct slice text, cJSON *root)
{
    _cleanup_(json_wipe) cJSON *flat = cJSON_CreateObject();
    struct flaw flaw = parse_lines(text, flat, "=");

    for (const cJSON *member = flat->child; member; member = member->next) {
        const char *key = member->string, *colon = strrchr(key, ':');
        if (cJSON_IsRaw(member))
            tree_add_unkeyed(root, slice_of(member->valuestring));
        else if (!cJSON_IsString(member))
            flaw_note(&flaw, text.data, slice_find(text, "["), "it has a [section]");
        else if (slice_starts(slice_of(key), "//") && colon)
            tree_add_text(tree_add_object(root, slice_between(key, colon)), slice_of(colon + 1),
                          slice_of(member->valuestring));
        else
            tree_add_text(root, slice_of(key), slice_of(member->valuestring));
    }
    return flaw;
}
