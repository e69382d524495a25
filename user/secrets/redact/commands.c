/*
 * Hides the values that the words before them give away: "--password X", "sshpass -p X",
 * "Authorization: X", "\"token\": \"X\"". One pass reads arguments, scripts and JSON alike. It
 * does not parse them, since a script may be in any language, and may quote another.
 */
#include "secrets/redact/labels.h"

#define NAME_CHARS LOWER UPPER DIGITS "-_."
#define BLANKS " \t\r\n"
#define QUOTES "\"'"
/* The short options that most often take a password, in programs that the rules do not name. */
#define DOUBTFUL_LETTERS "pPawWkK"
#define PROGRAMS_MAX 65536
#define RECENT_PROGRAMS 4
#define SHORT_OPTION_MAX 8
#define CLUSTER_MAX 5
/* A value is judged by this much of it, so that one which is shown costs a bounded time. */
#define JUDGED_MAX 256

/* What the words so far have said of the command that they belong to. */
struct command {
    /* Any word may be the program, as after sudo or docker exec. The latest is first. */
    const struct password_options *programs[RECENT_PROGRAMS];
    bool has_password; /* one of their options has had its value */
    bool takes_none;   /* the latest program that the rules know takes no password */
    bool hides_operands;
    bool names_user;       /* with "-u" or "login", so that a "-p" is for the password */
    bool sets_option;      /* with "set" or "config", so that a name is followed by its value */
    bool reads_password;   /* from its input */
    const char *printed;   /* where the operands of an echo start */
    struct slice piped_in; /* the operands of the echo before it */
};

/* A ';' inside an argument or a quote does not end the command around it. */
struct enclosure {
    struct command outer;
    bool interrupted;
};

struct scan {
    const struct redactor *redactor;
    struct redaction *redaction;
    const char *end;
    struct command command;
    struct enclosure argument, quotation;
    char quote;
    bool is_literal; /* in the first word of an argument that is no script */
    const char *argument_start;
    uint64_t secret_arguments; /* that a script uses as secrets: bit 1 is the next argument */
};

/* Where a value stands, which says where it ends. */
enum extent {
    EXTENT_ARGUMENT,
    EXTENT_WORD,
    EXTENT_ITEM, /* of an object: a word that also ends at a comma */
    EXTENT_LINE,
    EXTENT_QUOTATION,
    EXTENT_ELEMENT, /* of XML */
};

static void free_program(void *value)
{
    struct password_options *program = value;
    strings_free(&program->options);
    strings_free(&program->input);
    free(program);
}

void programs_index(struct redactor *redactor)
{
    table_free(&redactor->programs);
    struct table *table = redactor->programs = table_new(PROGRAMS_MAX, free_program);
    array_each(entry, &redactor->rules->password_options) {
        array_each(name, &entry->programs) {
            struct password_options *program =
                table_peek(table, TEXT_KEY(*name))
                    ?: table_put(table, TEXT_KEY(*name), xalloc(sizeof(*program)));
            array_each(option, &entry->options)
                strings_add(&program->options, *option);
            array_each(option, &entry->input)
                strings_add(&program->input, *option);
            program->operands |= entry->operands;
            program->apart |= entry->apart;
        }
    }
}

static char char_before(const struct scan *scan, const char *at)
{
    return at > scan->redaction->text ? at[-1] : '\0';
}

static struct slice from(const struct scan *scan, const char *at)
{
    return slice_between(at, scan->end);
}

static struct slice value_in(const struct scan *scan, struct slice text, enum extent extent)
{
    const char line_ends[] = {'\n', '\r', extent == EXTENT_QUOTATION ? scan->quote : '\0', '\0'};
    if (extent == EXTENT_WORD || extent == EXTENT_ITEM)
        return script_word(text, extent == EXTENT_ITEM ? ",}" : "");
    const char *ends = extent == EXTENT_ARGUMENT ? "" : extent == EXTENT_ELEMENT ? "<" : line_ends;
    return (struct slice){text.data, slice_span_not(text, ends)};
}

static struct slice judged_value(const struct scan *scan, const char *at, enum extent extent)
{
    struct slice value =
        value_in(scan, (struct slice){at, MIN(scan->end - at, JUDGED_MAX)}, extent);
    return extent == EXTENT_ARGUMENT ? value : slice_unquote(value);
}

/* Hides the value that starts here, if it could be a secret. Returns where the scan goes on. */
static const char *take_value(struct scan *scan, const char *at, enum extent extent,
                              enum secrecy secrecy)
{
    struct slice value = judged_value(scan, at, extent);
    if (secrecy >= SECRET_LIKELY && is_reference(value))
        scan->secret_arguments |= referenced_arguments(value);
    if (!could_be_secret(value, secrecy))
        return NULL;
    value = value_in(scan, from(scan, at), extent);
    value = extent == EXTENT_ARGUMENT ? value : slice_unquote(value);
    redaction_hide(scan->redaction, value, HIDDEN_SECRET);
    return slice_end(value);
}

/* The start of the word after one that ends here, in arguments, a script or a list. Or NULL. */
static const char *next_word(const struct scan *scan, const char *at, enum extent *extent)
{
    *extent = at < scan->end && !*at ? EXTENT_ARGUMENT : EXTENT_WORD;
    if (*extent == EXTENT_ARGUMENT)
        return at + 1;
    struct slice rest = from(scan, at);
    if (slice_span(rest, QUOTES)) {
        rest = slice_from(rest, 1);
        if (slice_skip(&rest, ","))
            return slice_from(rest, slice_span(rest, BLANKS)).data;
    }
    size_t blanks = slice_span(rest, " \t");
    return blanks && !slice_starts(slice_from(rest, blanks), "\\\n") ? rest.data + blanks : NULL;
}

/* A password may start with a dash too, but is then not all letters. */
static bool is_option(struct slice word)
{
    if (slice_skip(&word, "--"))
        return slice_span(word, LOWER) && slice_has_only(slice_cut(&word, '='), LOWER "-");
    return slice_skip(&word, "-") && word.len < SHORT_OPTION_MAX &&
           slice_has_only(word, word.len == 1 ? LOWER UPPER DIGITS "-" : LOWER);
}

/* An option, and the value that it may have. */
struct option_use {
    const char *value; /* or NULL */
    enum extent extent;
};

/* at is where the option's name ends. */
static struct option_use find_value(const struct scan *scan, const char *at)
{
    struct option_use use = {at, scan->is_literal ? EXTENT_ARGUMENT : EXTENT_WORD};
    if (at < scan->end && *at == '=') {
        use.value++;
    } else if (at == scan->end || is_nul_or(*at, BLANKS) ||
               (!scan->is_literal && *at == scan->quote)) {
        use.value = next_word(scan, at, &use.extent);
        if (use.value && is_option(judged_value(scan, use.value, use.extent)))
            use.value = NULL;
    }
    return use;
}

/* Where an option ends in a word that may also hold switches before it, or its value. Or NULL. */
static const char *option_end(struct slice word, const char *option, bool apart)
{
    size_t len = strlen(option);
    if (apart && len != word.len)
        return NULL;
    if (slice_starts(word, option) && (len == 2 || len == word.len))
        return word.data + len;
    bool is_cluster = len == 2 && word.len <= CLUSTER_MAX && word.data[word.len - 1] == option[1] &&
                      slice_has_only(slice_from(word, 1), LOWER UPPER);
    return is_cluster ? slice_end(word) : NULL;
}

static const char *listed_option_end(const struct command *command, struct slice word, bool input)
{
    for (size_t i = 0; i < RECENT_PROGRAMS && command->programs[i]; i++) {
        const struct password_options *program = command->programs[i];
        array_each(option, input ? &program->input : &program->options) {
            const char *end = option_end(word, *option, program->apart);
            if (end)
                return end;
        }
    }
    return NULL;
}

static void note_password_input(struct scan *scan)
{
    struct slice piped = slice_trim(scan->command.piped_in);
    scan->command.reads_password = true;
    scan->command.piped_in.len = 0;
    if (piped.len && !slice_find(piped, "\"$") && !is_reference(piped))
        redaction_hide(scan->redaction, piped, HIDDEN_SECRET);
}

/* The length of "--user", or of "-u" with curl's commonest switches before it. Or 0. */
static size_t user_option_len(struct slice word)
{
    if (slice_is(word, "--user") || slice_is(word, "--username") || slice_is(word, "--proxy-user"))
        return word.len;
    size_t switches = 1 + slice_span(slice_from(word, 1), "fikLsSv");
    return slice_span(slice_from(word, switches), "uU") ? switches + 1 : 0;
}

/* "-u user:password", or Samba's "-U user%password". Numbers are a user's and a group's ids. */
static const char *take_login(struct scan *scan, struct option_use use)
{
    struct slice login = judged_value(scan, use.value, use.extent);
    size_t user = slice_span_not(login, ":%");
    scan->command.names_user = true;
    if (user == login.len || is_port(login) || slice_find(login, "://") == login.data + user ||
        is_reference(slice_from(login, user + 1)))
        return NULL;
    struct slice whole = value_in(scan, from(scan, use.value), use.extent);
    login = use.extent == EXTENT_ARGUMENT ? whole : slice_unquote(whole);
    redaction_hide(scan->redaction, slice_from(login, slice_span_not(login, ":%") + 1),
                   HIDDEN_SECRET);
    return slice_end(login);
}

static enum secrecy guess_secrecy(const struct command *command, struct slice word)
{
    if (word.len != 2 || command->takes_none || !strchr(DOUBTFUL_LETTERS, word.data[1]))
        return SECRET_NOT;
    return command->names_user && (word.data[1] | 0x20) == 'p' ? SECRET_LIKELY : SECRET_PERHAPS;
}

static const char *read_option(struct scan *scan, struct slice word)
{
    struct command *command = &scan->command;
    if (name_announces_input(word) || listed_option_end(command, word, true))
        note_password_input(scan);

    enum secrecy secrecy = name_secrecy(word);
    const char *listed = listed_option_end(command, word, false);
    size_t user_len = listed || secrecy ? 0 : user_option_len(word);
    struct option_use use = find_value(scan, listed ?: word.data + (user_len ?: word.len));
    if (!use.value)
        return NULL;
    if (user_len)
        return take_login(scan, use);

    /* The "-p 22" of "sshpass -e ssh -p 22" is not sshpass's. */
    bool may_be_port = listed ? command->takes_none : !secrecy;
    secrecy = listed ? SECRET_SURELY : secrecy ?: guess_secrecy(command, word);
    if (!secrecy || (may_be_port && is_port(judged_value(scan, use.value, use.extent))))
        return NULL;
    command->has_password |= listed != NULL;
    return take_value(scan, use.value, use.extent, secrecy);
}

/* A header's value has several words. A header starts a line, a quotation or an option's value. */
static enum extent extent_after_colon(const struct scan *scan, struct slice name,
                                      struct slice value)
{
    if (slice_span(from(scan, slice_end(name)), QUOTES) || slice_span(value, QUOTES))
        return EXTENT_ITEM;
    const char *start = name.data;
    while (char_before(scan, start) == ' ' && name.data - start < JUDGED_MAX)
        start--;
    char before = char_before(scan, start);
    if (scan->is_literal)
        return EXTENT_ARGUMENT;
    if (before == '\n' || (start == name.data && is_nul_or(before, QUOTES "=")))
        return scan->quote ? EXTENT_QUOTATION : EXTENT_LINE;
    return EXTENT_ITEM;
}

static enum secrecy field_secrecy(const struct scan *scan, struct slice name, bool is_header)
{
    char text[JUDGED_MAX] = {0};
    memcpy(text, name.data, MIN(name.len, sizeof(text) - 1));
    enum secrecy secrecy = name_secrecy(name);
    if (is_header && secrecy && slice_has_any(name, "-"))
        return SECRET_SURELY;
    bool is_listed = !slice_has_any(name, LOWER) && rules_variable(scan->redactor->rules, text);
    return is_listed ? MAX(secrecy, SECRET_LIKELY) : secrecy;
}

/* NAME=VALUE and NAME: VALUE, as shells, headers, JSON, YAML and programs write them. */
static const char *read_field(struct scan *scan, struct slice name, struct slice rest)
{
    bool is_header = slice_skip(&rest, ":");
    bool is_bare = rest.data == slice_end(name);
    if (!is_header && !slice_skip(&rest, "=> "))
        slice_skip(&rest, "=");
    if (is_header || !is_bare)
        rest = slice_from(rest, slice_span(rest, " \t"));
    /* "registry/secret:latest" is no field, and an object is read member by member. */
    if ((is_header && is_nul_or(char_before(scan, name.data) ?: ' ', "/:@") &&
         rest.data == slice_end(name) + 1) ||
        slice_starts(rest, "{\"") || slice_starts(rest, "{ ") || slice_starts(rest, "//"))
        return NULL;
    enum extent extent = scan->is_literal && is_bare ? EXTENT_ARGUMENT : EXTENT_WORD;
    if (is_header)
        extent = extent_after_colon(scan, name, rest);
    enum secrecy secrecy = field_secrecy(scan, name, is_header);
    return secrecy ? take_value(scan, rest.data, extent, secrecy) : NULL;
}

static bool note_program(struct scan *scan, struct slice word)
{
    struct command *command = &scan->command;
    const struct password_options *program =
        table_peek(scan->redactor->programs, word.data, word.len);
    if (!program)
        return false;
    command->takes_none = !program->options.count && !program->operands && !program->input.count;
    command->hides_operands |= program->operands;
    if (program->operands)
        note_password_input(scan);
    if (command->takes_none && command->has_password)
        memset(command->programs, 0, sizeof(command->programs));
    if (!command->takes_none) {
        memmove(command->programs + 1, command->programs,
                sizeof(command->programs) - sizeof(command->programs[0]));
        command->programs[0] = program;
    }
    return true;
}

/* "PASSWORD 'X'" in SQL, "AUTH X" in Redis, and "config set api_key X". */
static enum secrecy keyword_secrecy(const struct scan *scan, struct slice word)
{
    if (slice_is(word, "password") || slice_is(word, "passphrase") || slice_is(word, "bearer") ||
        slice_is(word, "requirepass") || (word.len == 4 && slice_starts(word, "AUTH")))
        return SECRET_SURELY;
    enum secrecy secrecy = scan->command.sets_option ? name_secrecy(word) : SECRET_NOT;
    return secrecy >= SECRET_LIKELY ? secrecy : SECRET_NOT;
}

static const char *read_word(struct scan *scan, struct slice word)
{
    struct command *command = &scan->command;
    if (note_program(scan, word))
        return NULL;
    if (slice_is(word, "echo") || slice_is(word, "printf"))
        command->printed = slice_end(word);
    command->names_user |= slice_is(word, "login");
    command->sets_option |= slice_is(word, "set") || slice_is(word, "config");

    enum extent extent;
    const char *next = next_word(scan, slice_end(word), &extent);
    if (!next)
        return NULL;
    struct slice after = from(scan, next);
    if (slice_is(word, "identified") && slice_skip(&after, "by "))
        return take_value(scan, after.data, EXTENT_WORD, SECRET_SURELY);
    enum secrecy secrecy = keyword_secrecy(scan, word);
    if (!secrecy)
        return NULL;
    /* In a sentence, a word such as "is" or "for" follows. */
    struct slice value = judged_value(scan, next, extent);
    if (is_option(value) || (value.data == next && value.len <= 4 && slice_has_only(value, LOWER)))
        return NULL;
    return take_value(scan, next, extent, secrecy);
}

/* Returns the end of what it hid, or NULL. */
static const char *read_name(struct scan *scan, struct slice name)
{
    char before = char_before(scan, name.data);
    if (*name.data == '-' && name.len > 1 && is_nul_or(before, BLANKS QUOTES "=,"))
        return read_option(scan, name);

    struct slice rest = from(scan, slice_end(name));
    if (before == '<' && slice_skip(&rest, ">"))
        return take_value(scan, rest.data, EXTENT_ELEMENT, name_secrecy(name));
    rest = slice_from(rest, slice_span(rest, QUOTES "]"));
    rest = slice_from(rest, slice_span(rest, " "));
    if (slice_span(rest, ":=") && !(slice_starts(rest, "== ") || slice_starts(rest, "::")))
        return read_field(scan, name, rest);
    return slice_end(name) == scan->end || is_nul_or(*slice_end(name), BLANKS QUOTES)
               ? read_word(scan, name)
               : NULL;
}

static void enclosure_open(struct scan *scan, struct enclosure *enclosure)
{
    *enclosure = (struct enclosure){scan->command, false};
}

static void enclosure_close(struct scan *scan, const struct enclosure *enclosure)
{
    if (enclosure->interrupted)
        scan->command = enclosure->outer;
}

/* "-c", "-lc" and their like. */
static bool announces_script(struct slice argument)
{
    return slice_skip(&argument, "-") && argument.len && argument.len < CLUSTER_MAX &&
           slice_has_only(argument, LOWER) && argument.data[argument.len - 1] == 'c';
}

/* at is the NUL before the argument. */
static void start_argument(struct scan *scan, const char *at)
{
    enclosure_close(scan, &scan->argument);
    enclosure_open(scan, &scan->argument);
    struct slice argument = {at + 1, slice_span_not(from(scan, at + 1), "")};
    scan->is_literal = !announces_script(slice_between(scan->argument_start, at)) ||
                       !slice_has_any(argument, BLANKS);
    scan->argument_start = at + 1;
    scan->quote = 0;
    if ((scan->secret_arguments >>= 1) & 1)
        redaction_hide(scan->redaction, argument, HIDDEN_SECRET);
}

static void end_command(struct scan *scan, const char *at)
{
    const char *printed = *at == '|' ? scan->command.printed : NULL;
    scan->command = (struct command){.piped_in = slice_between(printed ?: at, at)};
    scan->argument.interrupted = scan->quotation.interrupted = true;
}

/* Reads a character that is part of no name. Returns the end of what it hid, or NULL. */
static const char *read_sign(struct scan *scan, const char *at)
{
    struct slice rest = from(scan, at);
    char before = char_before(scan, at);
    scan->is_literal &= !is_nul_or(*at, BLANKS QUOTES "?");
    if (!*at) {
        start_argument(scan, at);
    } else if (*at == scan->quote) {
        enclosure_close(scan, &scan->quotation);
        scan->quote = 0;
    } else if (strchr(QUOTES, *at) && (!scan->quote || is_nul_or(before, BLANKS "[(,=:{"))) {
        enclosure_open(scan, &scan->quotation);
        scan->quote = *at;
    } else if (*at == ';' || *at == '|' || slice_starts(rest, "&&") ||
               (*at == '\n' && before != '\\')) {
        end_command(scan, at);
    } else if (scan->command.reads_password && slice_skip(&rest, "<<<")) {
        return take_value(scan, rest.data + slice_span(rest, " "), EXTENT_WORD, SECRET_SURELY);
    }

    bool is_operand = scan->command.hides_operands && is_nul_or(*at, " ") && rest.len > 1 &&
                      (!*at || !scan->quote) && !is_nul_or(at[1], "- <>");
    return is_operand ? take_value(scan, at + 1, *at ? EXTENT_WORD : EXTENT_ARGUMENT, SECRET_LIKELY)
                      : NULL;
}

void hide_labelled(const struct redactor *redactor, struct redaction *redaction)
{
    struct scan scan = {.redactor = redactor,
                        .redaction = redaction,
                        .end = redaction->text + redaction->len,
                        .is_literal = true,
                        .argument_start = redaction->text};
    for (const char *at = redaction->text; at < scan.end;) {
        struct slice name = {at, slice_span(from(&scan, at), NAME_CHARS)};
        const char *hidden_end = name.len ? read_name(&scan, name) : read_sign(&scan, at);
        /* The signs between a name and its value may open an argument or close a quotation. */
        at += name.len ?: 1;
        if (!hidden_end)
            continue;
        while (at < hidden_end && !(redaction->hidden && redaction->hidden[at - redaction->text]))
            read_sign(&scan, at++);
        at = MAX(at, hidden_end);
    }
}
