#include "secrets/discover/value_lists.h"

#include "base/glob.h"
#include "secrets/discover/heuristics.h"
#include "secrets/discover/lookalikes.h"
#include "secrets/discover/quoting.h"

#define SPACE " \t\n"
#define NAME_CHARS LETTERS DIGITS "_-."
#define COOKIE_MIN 16

static void search_pair(const struct search *search, struct slice name, struct slice value)
{
    _cleanup_free_ char *text = xmemdup(name.data, name.len);
    search_named(search, text, value, false);
}

/* The word after "--ask-pass" or "--no-password" is an operand, such as a file's name. */
static void search_option_value(const struct search *search, struct slice option,
                                struct slice value)
{
    struct slice name = slice_from(option, slice_span(option, "-"));
    if (list_has(search->rules, LIST_LOGIN_OPTIONS, name) && slice_find(value, ":"))
        name = slice_of("credentials");
    if (!is_words(value))
        search_pair(search, name, value);
}

/* Git keeps a setting for one server under "http.URL.NAME". */
static void search_assignment(const struct search *search, struct slice word)
{
    struct search inner = *search;
    struct slice name = slice_cut(&word, '=');
    search_text(search, name);
    if (slice_find(name, "://") && slice_skip(&name, "http."))
        search_add_home(&inner, name);
    search_pair(&inner, name, word);
}

static bool is_option(struct slice word)
{
    return slice_starts(word, "-") && slice_has_only(word, NAME_CHARS);
}

bool is_list_of_settings(struct slice text)
{
    if (slice_starts(text, "'"))
        return slice_find(text, "'='") || slice_find(text, "' '") || slice_starts(text, "'http.");
    return slice_find(text, "LoginModule") && slice_find(text, ";");
}

/* Like cut_shell_word(), but it skips an operator such as ';' instead of stopping there. */
static bool next_word(struct slice *text, struct buffer *word, struct slice *written)
{
    buffer_truncate(word, 0);
    *text = *written = slice_from(*text, slice_span(*text, SPACE));
    if (!text->len || !cut_shell_word(text, word))
        return false;
    *text = slice_from(*text, text->data == written->data);
    written->len = text->data - written->data;
    return true;
}

void search_shell_words(const struct search *search, struct slice text, bool assignments)
{
    struct search inner = *search;
    inner.among_secrets = false;
    bool is_settings = is_list_of_settings(text);
    _cleanup_(buffer_free) struct buffer unquoted = {0};
    struct slice previous = {text.data, 0};
    for (struct slice written; next_word(&text, &unquoted, &written); previous = written) {
        struct slice word = slice_of_buffer(&unquoted);
        bool has_dash = slice_starts(word, "-");
        /*
         * Prose may have word=word too. So an assignment counts only in a list of settings, as an
         * option, or in quotes.
         */
        bool is_setting = is_settings || has_dash || word.len < written.len;
        if (is_option(previous) && !has_dash && !slice_is(previous, HOME_OPTION))
            search_option_value(&inner, previous, word);
        else if (assignments && is_setting && slice_find(word, "=") &&
                 !slice_starts(word, HOME_OPTION))
            search_assignment(&inner, word);
    }
}

/* Services name the header for their key as they like, as in "x-honeycomb-team". */
static void search_header_value(const struct search *search, struct slice name, struct slice value)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    value = slice_percent_decode(value, &decoded);
    _cleanup_free_ char *text = xmemdup(name.data, name.len);
    size_t found = *search->found;
    search_named(search, text, value, false);
    if (*search->found == found && classify_name(search->rules, text).meaning == NAME_NEUTRAL &&
        is_bare_secret(search->rules, value))
        search_report_plain(search, "header-key", value, value);
}

/*
 * A cookie's name says little, since session cookies are often called "id". So only the value is
 * tested.
 */
static void search_cookie_value(const struct search *search, struct slice value)
{
    value = slice_unquote(value);
    if (value.len >= COOKIE_MIN &&
        fits_secret_name((struct name_class){.meaning = NAME_SECRET}, value))
        search_report_plain(search, "generic", value, value);
    else
        search_text(search, value);
}

bool search_request_fields(const struct search *search, const struct named_value *named)
{
    bool is_cookies = glob_text("*cookie", named->name) || glob_text("*cookies", named->name);
    bool is_headers = glob_text("*header", named->name) || glob_text("*headers", named->name);
    if ((!is_cookies && !is_headers) || !slice_span(named->value, NAME_CHARS))
        return false;

    size_t found = *search->found;
    for (struct slice rest = named->value; rest.len;) {
        struct slice field = {rest.data, slice_span_not(rest, is_cookies ? ";\n" : ",\n")};
        rest = slice_from(rest, field.len + 1);
        field = slice_trim(field);
        struct slice name = {field.data, slice_span(field, NAME_CHARS)};
        struct slice value = slice_from(field, name.len);
        bool is_pair = slice_skip(&value, "=") || slice_skip(&value, ": ");
        if (!is_pair)
            search_text(search, field);
        else if (is_cookies)
            search_cookie_value(search, slice_trim(value));
        else
            search_header_value(search, name, slice_trim(value));
    }
    return *search->found > found;
}
