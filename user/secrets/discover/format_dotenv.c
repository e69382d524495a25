/*
 * .env files. A shell, Docker, and the loaders of Node, Python, Ruby and PHP disagree on quotes,
 * backslashes and '#'. So one value may have several alternatives, and each is searched.
 */
#include "secrets/discover/formats.h"
#include "secrets/discover/quoting.h"

#define ESCAPES_PYTHON "abfnrtv\\\"'"
#define ESCAPES_PYTHON_SINGLE "\\'"
#define ESCAPES_NODE "nr"

struct dotenv_parser {
    const char *start;
    struct slice rest;
    cJSON *root;
    struct flaw flaw;
};

static void add_alternative(cJSON *member, struct slice text, const char *escapes)
{
    _cleanup_(buffer_free) struct buffer alternative = {0};
    add_unescaped(&alternative, text, escapes);
    tree_add_alternative(member, slice_of_buffer(&alternative));
}

static bool ends_statement(struct slice rest)
{
    slice_skip(&rest, ";");
    rest = slice_trim(rest);
    return !rest.len || *rest.data == '#';
}

/*
 * Node's dotenv takes backquotes as quotes. If a space stands between them, the text is more likely
 * a shell's command.
 */
static bool is_backquoted(struct slice text)
{
    return slice_skip(&text, "`") &&
           slice_starts(slice_from(text, slice_span_not(text, "` ")), "`");
}

static void read_unquoted(struct dotenv_parser *parser, struct slice key, struct slice line)
{
    _cleanup_(buffer_free) struct buffer word = {0};
    tree_add_unkeyed(parser->root, cut_comment(&line, "#"));
    struct slice value = slice_trim(line), rest = value;
    cJSON *member = tree_add_text(parser->root, key, value);
    /* Unquoted JSON is not meant for a shell, so the shell's alternatives are skipped. */
    if (slice_starts(value, "{\"") || slice_starts(value, "["))
        return;
    if (cut_shell_word(&rest, &word) && ends_statement(rest))
        tree_add_alternative(member, slice_of_buffer(&word));
    tree_add_alternative(member,
                         /* Node ends a value at any '#', even without a space before it. */
                         slice_cut(&value, '#'));
}

/* written runs from the opening quote to the end of the line that closes it. */
static void read_quoted(struct dotenv_parser *parser, struct slice key, struct slice written,
                        struct slice after_quote)
{
    _cleanup_(buffer_free) struct buffer word = {0};
    struct slice rest = written;
    bool is_word = *written.data != '`' && cut_shell_word(&rest, &word) && ends_statement(rest);
    if (!is_word) {
        rest = after_quote;
        if (!ends_statement(rest))
            rest = cut_comment(&after_quote, "#");
    }
    tree_add_unkeyed(parser->root, rest);

    struct slice content = slice_unquote(slice_trim(slice_between(written.data, rest.data)));
    if (*written.data == '`')
        content = slice_between(written.data + 1, memchr(written.data + 1, '`', written.len - 1));
    cJSON *member = tree_add_text(parser->root, key, is_word ? slice_of_buffer(&word) : content);
    if (is_word && !word.len)
        return;
    tree_add_alternative(member, content);
    if (*written.data == '\'')
        add_alternative(member, content, ESCAPES_PYTHON_SINGLE);
    if (*written.data == '"') {
        add_alternative(member, content, ESCAPES_PYTHON);
        add_alternative(member, content, ESCAPES_NODE);
    }
}

static void read_value(struct dotenv_parser *parser, struct slice key, struct slice line)
{
    struct slice value = slice_trim(line), content;
    const char *quote = slice_starts(value, "\"")  ? "\""
                        : slice_starts(value, "'") ? "'"
                        : is_backquoted(value)     ? "`"
                                                   : NULL;
    /*
     * Only the first unclosed quote is followed to the end of the file. Following each would take
     * quadratic time.
     */
    struct slice rest =
        parser->flaw.cause ? value : slice_between(value.data, slice_end(parser->rest));
    if (!quote || !cut_quoted(&rest, quote, *quote == '"', &content)) {
        if (quote)
            flaw_note(&parser->flaw, parser->start, value.data, "a quote is never closed");
        read_unquoted(parser, key, line);
        return;
    }

    struct slice after_quote = slice_cut(&rest, '\n');
    read_quoted(parser, key, slice_between(value.data, slice_end(after_quote)), after_quote);
    if (rest.data > parser->rest.data)
        parser->rest = rest;
}

/* Moves past "export" or "declare -x". */
static bool skip_keyword(struct slice *line)
{
    struct slice rest = *line;
    if ((!slice_skip(&rest, "export") && !slice_skip(&rest, "declare -x")) ||
        !slice_span(rest, " \t"))
        return false;
    *line = slice_trim(rest);
    return true;
}

/* Such as "A=b C=d" and "A=b; export C=d". */
static bool has_more_assignments(struct slice line)
{
    _cleanup_(buffer_free) struct buffer word = {0};
    if (!cut_shell_word(&line, &word))
        return false;
    line = slice_from(line, slice_span(line, " \t;&"));
    skip_keyword(&line);
    size_t len = slice_span(line, UPPER DIGITS "_");
    return len && slice_starts(slice_from(line, len), "=");
}

/* Docker takes a bare name from its own environment, and a shell may source another file. */
static bool assigns_nothing(struct slice line, bool is_exported)
{
    bool is_name = slice_has_only(line, is_exported ? UPPER DIGITS "_ " : UPPER "_");
    return is_name || slice_skip(&line, "set -") || slice_skip(&line, "set +") ||
           slice_skip(&line, "source ") || slice_skip(&line, ". ");
}

static void read_line(struct dotenv_parser *parser, struct slice line)
{
    bool is_exported = skip_keyword(&line);
    size_t key_len = slice_span_not(line, "=:");
    struct slice key = slice_unquote(slice_trim((struct slice){line.data, key_len}));

    if (*line.data == '#' || *line.data == ';' ||
        (slice_starts(line, "//") && key_len == line.len) ||
        slice_starts(slice_from(line, key_len), "://")) {
        tree_add_unkeyed(parser->root, line);
    } else if (is_exported && has_more_assignments(line)) {
        parse_shell(line, parser->root);
    } else if (key_len < line.len && key.len) {
        read_value(parser, key, slice_from(line, key_len + 1));
    } else {
        tree_add_unkeyed(parser->root, line);
        if (!assigns_nothing(line, is_exported))
            flaw_note(&parser->flaw, parser->start, line.data, "expected NAME=value");
    }
}

struct flaw parse_dotenv(struct slice text, cJSON *root)
{
    struct dotenv_parser parser = {text.data, text, root, {0}};
    while (parser.rest.len) {
        struct slice line = slice_trim(slice_cut(&parser.rest, '\n'));
        if (line.len)
            read_line(&parser, line);
    }
    return parser.flaw;
}
