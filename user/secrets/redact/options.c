/*
 * Hides the values of options that take a password. Such an option is known by its name, by its
 * program's entry in "password_options", or by convention, as "-p" is.
 */
#include "secrets/redact/command_scan.h"

/* The short options that most often take a password, in programs that the rules do not name. */
#define DOUBTFUL_LETTERS "pPawWkK"
#define SHORT_OPTION_MAX 8
#define PROGRAMS_MAX 65536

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
    table_free(&redactor->phrases);
    redactor->phrases = table_new(PROGRAMS_MAX, free);
    struct table *table = redactor->programs = table_new(PROGRAMS_MAX, free_program);
    array_each(entry, &redactor->rules->password_options) {
        array_each(name, &entry->programs) {
            for (const char *space = *name; (space = strchr(space, ' ')); space++)
                table_put(redactor->phrases, *name, space - *name, xmemdup(*name, space - *name));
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

/* A password may start with a dash too, but is then not all letters. */
bool is_option(struct slice word)
{
    if (slice_skip(&word, "--"))
        return slice_span(word, LOWER) && slice_has_only(slice_cut(&word, '='), LOWER "-");
    return slice_skip(&word, "-") && word.len < SHORT_OPTION_MAX &&
           slice_has_only(word, word.len == 1 ? LETTERS DIGITS "-" : LOWER);
}

/* An option, and the value that it may have. */
struct option_use {
    const char *value; /* or NULL */
    enum value_extent extent;
};

/* at is where the option's name ends. */
static struct option_use find_value(const struct command_scan *scan, const char *at)
{
    struct option_use use = {at, scan->is_literal ? EXTENT_ARGUMENT : EXTENT_WORD};
    if (at < scan->end && *at == '=') {
        use.value++;
    } else if (at == scan->end || is_nul_or(*at, BLANKS) ||
               (!scan->is_literal && *at == scan->quote)) {
        use.value = word_after(scan, at, &use.extent);
        if (use.value && is_option(value_sample(scan, use.value, use.extent)))
            use.value = NULL;
    }
    return use;
}

/*
 * The offset in a word at which this option ends, or 0. The word may have other switches before the
 * option, as in "-rP", or the value after it, as in "-pSECRET".
 */
static size_t option_end(struct slice word, const char *option, bool apart)
{
    size_t len = strlen(option);
    if (apart && len != word.len)
        return 0;
    if (slice_starts(word, option) && (len == 2 || len == word.len))
        return len;
    bool is_cluster = len == 2 && word.len <= CLUSTER_MAX && word.data[word.len - 1] == option[1] &&
                      slice_has_only(slice_from(word, 1), LETTERS);
    return is_cluster ? word.len : 0;
}

static size_t listed_option_end(const struct command_state *command, struct slice word, bool input)
{
    for (size_t i = 0; i < RECENT_PROGRAMS && command->programs[i]; i++) {
        const struct password_options *program = command->programs[i];
        array_each(option, input ? &program->input : &program->options) {
            size_t end = option_end(word, *option, program->apart);
            if (end)
                return end;
        }
    }
    return 0;
}

void note_password_input(struct command_scan *scan)
{
    struct slice piped = slice_trim(scan->command.piped_in);
    scan->command.reads_password = true;
    scan->command.piped_in.len = 0;
    if (piped.len && !slice_find(piped, "\"$") && !is_reference(piped))
        redaction_hide(scan->redaction, piped, HIDDEN_SECRET);
}

/* The length of "--user", or of "-u" with curl's commonest switches before it. Or 0. */
static size_t user_option_len(const struct rules *rules, struct slice word)
{
    if (list_has(rules, LIST_REDACT_USER_OPTIONS, word))
        return word.len;
    size_t switches = 1 + slice_span(slice_from(word, 1), "fikLsSv");
    return slice_span(slice_from(word, switches), "uU") ? switches + 1 : 0;
}

/* "-u user:password", or Samba's "-U user%password". Numbers are a user's and a group's ids. */
static const char *hide_user_password(struct command_scan *scan, struct option_use use)
{
    struct slice login = value_sample(scan, use.value, use.extent);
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

static enum secrecy guess_secrecy(const struct command_state *command, struct slice word)
{
    if (command->about_secret && (slice_is(word, "--value") || slice_is(word, "--body")))
        return SECRET_SURELY;
    if (word.len != 2 || command->takes_none || !strchr(DOUBTFUL_LETTERS, word.data[1]))
        return SECRET_NOT;
    return command->names_user && (word.data[1] | 0x20) == 'p' ? SECRET_LIKELY : SECRET_PERHAPS;
}

const char *read_option(struct command_scan *scan, struct slice word)
{
    struct command_state *command = &scan->command;
    if (name_announces_input(scan->redactor->rules, word) || listed_option_end(command, word, true))
        note_password_input(scan);

    enum secrecy secrecy = name_secrecy(scan->redactor->rules, word);
    size_t listed = listed_option_end(command, word, false);
    size_t user_len = listed || secrecy ? 0 : user_option_len(scan->redactor->rules, word);
    struct option_use use = find_value(scan, word.data + (listed ?: user_len ?: word.len));
    if (!use.value)
        return NULL;
    if (user_len)
        return hide_user_password(scan, use);

    /* The "-p 22" of "sshpass -e ssh -p 22" is not sshpass's. */
    bool may_be_port = listed ? command->takes_none : !secrecy;
    secrecy = listed ? SECRET_SURELY : secrecy ?: guess_secrecy(command, word);
    if (!secrecy)
        return NULL;
    struct slice value = value_sample(scan, use.value, use.extent);
    if ((may_be_port || slice_has_any(value, ":")) && is_port(value))
        return NULL;
    command->has_password |= listed != 0;
    return hide_value(scan, use.value, use.extent, secrecy);
}
