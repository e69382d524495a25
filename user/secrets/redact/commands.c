/*
 * Hides the values that the words before them label as secret: "--password X", "sshpass -p X",
 * "Authorization: X", "\"token\": \"X\"". One pass reads arguments, scripts and JSON alike. It
 * follows no grammar, since a script may be in any language, and may quote another.
 */
#include "secrets/redact/command_scan.h"

#define NAME_CHARS LETTERS DIGITS "-_."

/*
 * Looks a word up as a program, or as the next word of an entry such as "mc alias set". Other words
 * may stand between a program and its subcommands.
 */
static const struct password_options *find_program(struct command_scan *scan, struct slice word)
{
    const struct redactor *redactor = scan->redactor;
    _cleanup_(buffer_free) struct buffer longer = {0};
    const struct password_options *program = NULL;
    const char *phrase = table_peek(redactor->phrases, word.data, word.len);
    if (scan->command.phrase) {
        buffer_format(&longer, "%s %.*s", scan->command.phrase, (int)word.len, word.data);
        phrase = table_peek(redactor->phrases, longer.data, longer.len) ?: phrase;
        program = table_peek(redactor->programs, longer.data, longer.len);
    }
    scan->command.phrase = phrase ?: scan->command.phrase;
    return program ?: table_peek(redactor->programs, word.data, word.len);
}

static bool note_program(struct command_scan *scan, struct slice word)
{
    struct command_state *command = &scan->command;
    const struct password_options *program = find_program(scan, word);
    if (!program)
        return false;
    command->takes_none = !program->options.count && !program->operands && !program->input.count;
    command->hides_operands |= program->operands;
    if (program->operands)
        note_password_input(scan);
    if (command->takes_none && command->has_password)
        memset(command->programs, 0, sizeof(command->programs));
    if (!command->takes_none) {
        for (size_t i = RECENT_PROGRAMS - 1; i; i--)
            command->programs[i] = command->programs[i - 1];
        command->programs[0] = program;
    }
    return true;
}

/* "PASSWORD 'X'" in SQL, "AUTH X" in Redis, and "config set api_key X". */
static enum secrecy keyword_secrecy(const struct command_scan *scan, struct slice word)
{
    if (list_has(scan->redactor->rules, LIST_REDACT_KEYWORDS, word) ||
        (word.len == 4 && slice_starts(word, "AUTH")))
        return SECRET_SURELY;
    enum secrecy secrecy =
        scan->command.sets_option ? name_secrecy(scan->redactor->rules, word) : SECRET_NOT;
    return secrecy >= SECRET_LIKELY ? secrecy : SECRET_NOT;
}

static const char *read_word(struct command_scan *scan, struct slice word)
{
    struct command_state *command = &scan->command;
    if (note_program(scan, word))
        return NULL;
    if (slice_is(word, "echo") || slice_is(word, "printf"))
        command->printed = slice_end(word);
    command->names_user |= slice_is(word, "login");
    command->about_secret |= slice_is(word, "secret");
    command->sets_option |= slice_is(word, "set") || slice_is(word, "config");

    enum value_extent extent;
    const char *next = word_after(scan, slice_end(word), &extent);
    if (!next)
        return NULL;
    struct slice after = from(scan, next);
    if (slice_is(word, "identified") && slice_skip(&after, "by "))
        return hide_value(scan, after.data, EXTENT_WORD, SECRET_SURELY);
    enum secrecy secrecy = keyword_secrecy(scan, word);
    if (!secrecy)
        return NULL;
    /*
     * The keyword may be prose, as in "the password is wrong", or a search term, as in "grep
     * password src/". Then a short word or a path follows, which stays visible.
     */
    struct slice value = value_sample(scan, next, extent);
    bool is_relative_path = slice_has_any(value, "/") && slice_has_only(value, LOWER "/._-");
    if (is_option(value) || is_relative_path ||
        (value.data == next && value.len <= 4 && slice_has_only(value, LOWER)))
        return NULL;
    return hide_value(scan, next, extent, secrecy);
}

/* Returns the end of what it hid, or NULL. */
static const char *read_name(struct command_scan *scan, struct slice name)
{
    char before = char_before(scan, name.data);
    if (*name.data == '-' && name.len > 1 && is_nul_or(before, BLANKS QUOTES "=,"))
        return read_option(scan, name);

    struct slice rest = from(scan, slice_end(name));
    if (before == '<' && slice_skip(&rest, ">"))
        return hide_value(scan, rest.data, EXTENT_ELEMENT,
                          name_secrecy(scan->redactor->rules, name));
    rest = slice_from(rest, slice_span(rest, QUOTES "]"));
    rest = slice_from(rest, slice_span(rest, " "));
    if (slice_span(rest, ":=") && !(slice_starts(rest, "== ") || slice_starts(rest, "::")))
        return read_field(scan, name, rest);
    return slice_end(name) == scan->end || is_nul_or(*slice_end(name), BLANKS QUOTES)
               ? read_word(scan, name)
               : NULL;
}

static void save_command(struct command_scan *scan, struct saved_command *saved)
{
    *saved = (struct saved_command){scan->command, false};
}

static void restore_command(struct command_scan *scan, const struct saved_command *saved)
{
    if (saved->interrupted)
        scan->command = saved->outer;
}

/* "-c", "-lc" and their like. */
static bool announces_script(struct slice argument)
{
    return slice_skip(&argument, "-") && argument.len && argument.len < CLUSTER_MAX &&
           slice_has_only(argument, LOWER) && argument.data[argument.len - 1] == 'c';
}

/* at is the NUL before the argument. */
static void start_argument(struct command_scan *scan, const char *at)
{
    restore_command(scan, &scan->argument);
    save_command(scan, &scan->argument);
    struct slice argument = {at + 1, slice_span_not(from(scan, at + 1), "")};
    scan->is_literal = !announces_script(slice_between(scan->argument_start, at)) ||
                       !slice_has_any(argument, BLANKS);
    scan->argument_start = at + 1;
    scan->quote = 0;
    if ((scan->secret_arguments >>= 1) & 1)
        redaction_hide(scan->redaction, argument, HIDDEN_SECRET);
}

static void end_command(struct command_scan *scan, const char *at)
{
    const char *printed = *at == '|' ? scan->command.printed : NULL;
    scan->command = (struct command_state){.piped_in = slice_between(printed ?: at, at)};
    scan->argument.interrupted = scan->quotation.interrupted = true;
}

/* Reads a character that is part of no name. Returns the end of what it hid, or NULL. */
static const char *read_punctuation(struct command_scan *scan, const char *at)
{
    struct slice rest = from(scan, at);
    char before = char_before(scan, at);
    scan->is_literal &= !is_nul_or(*at, BLANKS QUOTES "?");
    if (!*at) {
        start_argument(scan, at);
    } else if (*at == scan->quote) {
        restore_command(scan, &scan->quotation);
        scan->quote = 0;
    } else if (strchr(QUOTES, *at) && (!scan->quote || is_nul_or(before, BLANKS "[(,=:{"))) {
        save_command(scan, &scan->quotation);
        scan->quote = *at;
    } else if (*at == ';' || *at == '|' || slice_starts(rest, "&&") ||
               (*at == '\n' && before != '\\')) {
        end_command(scan, at);
    } else if (scan->command.reads_password && slice_skip(&rest, "<<<")) {
        return hide_value(scan, rest.data + slice_span(rest, " "), EXTENT_WORD, SECRET_SURELY);
    }

    bool is_operand = scan->command.hides_operands && is_nul_or(*at, " ") && rest.len > 1 &&
                      (!*at || !scan->quote) && !is_nul_or(at[1], "- <>");
    return is_operand ? hide_value(scan, at + 1, *at ? EXTENT_WORD : EXTENT_ARGUMENT, SECRET_LIKELY)
                      : NULL;
}

void hide_labelled(const struct redactor *redactor, struct redaction *redaction)
{
    struct command_scan scan = {.redactor = redactor,
                                .redaction = redaction,
                                .end = redaction->text + redaction->len,
                                .is_literal = true,
                                .argument_start = redaction->text};
    for (const char *at = redaction->text; at < scan.end;) {
        struct slice name = {at, slice_span(from(&scan, at), NAME_CHARS)};
        const char *hidden_end = name.len ? read_name(&scan, name) : read_punctuation(&scan, at);
        /*
         * The punctuation between a name and its hidden value may start an argument or close a
         * quote, so it is still read.
         */
        at += name.len ?: 1;
        if (!hidden_end)
            continue;
        while (at < hidden_end && !(redaction->hidden && redaction->hidden[at - redaction->text]))
            read_punctuation(&scan, at++);
        at = MAX(at, hidden_end);
    }
}
