/* Files of commands: the scripts of sh, csh and fish, and the settings of mail clients. */
#include "secrets/discover/formats.h"
#include "secrets/discover/quoting.h"

#define OPERATORS ";&|<>()"

struct shell_script {
    struct slice rest;
    const char *line_end;
    bool unbalanced; /* a quote was never closed, so later quotes may not span lines */
};

struct shell_word {
    struct slice written;
    struct buffer text;
};

static void word_free(struct shell_word *word)
{
    buffer_free(&word->text);
}

static struct slice rest_of_line(struct shell_script *script)
{
    if (!script->line_end || script->line_end < script->rest.data)
        script->line_end =
            memchr(script->rest.data, '\n', script->rest.len) ?: slice_end(script->rest);
    return slice_between(script->rest.data, script->line_end);
}

/* The length of the NAME in NAME=VALUE, or 0. */
static size_t assigned_name_len(struct slice word)
{
    size_t len = slice_span(word, LETTERS DIGITS "_");
    return slice_starts(slice_from(word, len), "=") ? len : 0;
}

/*
 * Reads the command's next word, and returns false at its end. Only an assignment's quotes may span
 * lines: an apostrophe in a here-document must not swallow the lines after it.
 */
static bool next_word(struct shell_script *script, struct shell_word *word)
{
    do
        script->rest = slice_from(script->rest, slice_span(script->rest, " \t"));
    while (slice_skip(&script->rest, "\\\n"));
    if (!slice_span_not((struct slice){script->rest.data, !!script->rest.len}, OPERATORS "#\n"))
        return false;

    bool may_span = !script->unbalanced && assigned_name_len(script->rest);
    struct slice text = may_span ? script->rest : rest_of_line(script);
    buffer_truncate(&word->text, 0);
    if (!cut_shell_word(&text, &word->text)) {
        script->unbalanced |= may_span;
        text.data = slice_end(rest_of_line(script));
        buffer_truncate(&word->text, 0);
        buffer_add(&word->text, script->rest.data, text.data - script->rest.data);
    }
    word->written = slice_between(script->rest.data, text.data);
    script->rest = slice_from(script->rest, word->written.len);
    return true;
}

/* Moves past what ended a command. */
static void end_command(struct shell_script *script, cJSON *parent)
{
    if (slice_starts(script->rest, "#"))
        tree_add_unkeyed(parent, slice_cut(&script->rest, '\n'));
    else
        script->rest = slice_from(script->rest, 1);
}

/* Adds the word as a value, without its first skipped characters. */
static void add_value(cJSON *parent, struct slice name, const struct shell_word *word,
                      size_t skipped)
{
    cJSON *member = tree_add_text(parent, name, slice_from(slice_of_buffer(&word->text), skipped));
    tree_add_alternative(member, slice_unquote(slice_from(word->written, skipped)));
}

/* fish's "set -gx NAME VALUE", csh's "setenv NAME VALUE", and fish's saved "SETUVAR NAME:VALUE". */
static void read_setting(struct shell_script *script, cJSON *root, bool is_saved)
{
    _cleanup_(word_free) struct shell_word name = {0}, value = {0};
    do {
        if (!next_word(script, &name))
            return;
    } while (*name.written.data == '-');

    if (is_saved) {
        struct slice escaped = name.written, key = slice_cut(&escaped, ':');
        add_unescaped(&value.text, escaped, ESCAPES_C);
        tree_add_text(root, key, slice_of_buffer(&value.text));
    } else if (assigned_name_len(name.written)) {
        size_t len = assigned_name_len(name.written);
        add_value(root, (struct slice){name.written.data, len}, &name, len + 1);
    } else if (next_word(script, &value)) {
        add_value(root, slice_of_buffer(&name.text), &value, 0);
    }
}

struct flaw parse_shell(struct slice text, cJSON *root)
{
    _cleanup_(word_free) struct shell_word word = {0};
    for (struct shell_script script = {.rest = text}; script.rest.len; end_command(&script, root)) {
        for (bool follows_home_option = false; next_word(&script, &word);) {
            struct slice written = word.written;
            size_t len = follows_home_option ? 0 : assigned_name_len(written);
            /* A script's own variables are in lower case, and it computes them from others. */
            bool is_computed = slice_span(written, LOWER) && memchr(written.data, '$', written.len);
            if (len && !is_computed)
                add_value(root, (struct slice){written.data, len}, &word, len + 1);
            else if (slice_is(written, "set") || slice_is(written, "setenv"))
                read_setting(&script, root, false);
            else if (slice_is(written, "SETUVAR"))
                read_setting(&script, root, true);
            else if (!follows_home_option)
                tree_add_unkeyed(root, slice_of_buffer(&word.text));
            follows_home_option = slice_is(written, HOME_OPTION);
        }
    }
    return (struct flaw){0};
}

/* In these files ';' and its like are no operators, and a quote counts only around a value. */
static struct slice cut_argument(struct slice *line, struct buffer *out)
{
    struct slice content;
    *line = slice_trim(*line);
    buffer_truncate(out, 0);
    if (slice_starts(*line, "\"") && cut_quoted(line, "\"", true, &content)) {
        add_unescaped(out, content, "\"\\$`");
    } else if (slice_starts(*line, "'") && cut_quoted(line, "'", false, &content)) {
        buffer_add(out, content.data, content.len);
    } else {
        bool is_unclosed = slice_span((struct slice){line->data, !!line->len}, "\"'");
        buffer_add(out, line->data, is_unclosed ? line->len : slice_span_not(*line, " \t"));
        *line = slice_from(*line, out->len);
    }
    return slice_of_buffer(out);
}

/* Reads "KEY VALUE" and "KEY = VALUE", as often as the line has them. */
static void read_directives(struct slice line, cJSON *root, cJSON **account)
{
    _cleanup_(buffer_free) struct buffer value = {0};
    while ((line = slice_trim(line)).len && *line.data != '#') {
        struct slice key = {line.data, slice_span_not(line, " \t=")};
        line = slice_trim(slice_from(line, key.len));
        if (slice_is_any(key, "set|with|and|has|there|here|ssl"))
            continue;
        if (slice_is_any(key, "account|IMAPAccount|IMAPStore|poll"))
            *account = tree_add_object(root, slice_of(""));
        slice_skip(&line, "=");
        tree_add_text(*account, slice_is(key, "poll") ? slice_of("host") : key,
                      cut_argument(&line, &value));
        if (!slice_span(key, LETTERS))
            tree_add_unkeyed(*account, key);
    }
    tree_add_unkeyed(*account, line);
}

struct flaw parse_directives(struct slice text, cJSON *root)
{
    cJSON *account = tree_add_object(root, slice_of(""));
    while (text.len)
        read_directives(slice_cut(&text, '\n'), root, &account);
    return (struct flaw){0};
}
