/* Where a value ends in a script, and whether it is worth hiding. */
#include "secrets/discover/heuristics.h"
#include "secrets/redact/secret_names.h"

#define WORD_ENDS " \t\r\n;|&)`"
/* What follows the quote that closes a string in code. */
#define AFTER_STRING WORD_ENDS ",]}<>"
#define DOUBTFUL_MIN 7
#define PORT_DIGITS_MAX 5

static const char *const schemes[] = {"bearer ", "token ", "basic ", "pass:"};
static const char *const lookups[] = {"os.environ", "os.getenv(", "process.env", "process.argv[",
                                      "sys.argv[",  "ENV[",       "$ENV{",       "${{ "};
/* As OpenSSL names the source of a password. */
static const char *const sources[] = {"env:", "file:", "fd:"};
static const char *const switch_values[] = {"true", "false", "yes",   "no",
                                            "null", "none",  "stdin", "-"};

static bool string_ends_at(struct slice text, size_t quote)
{
    return quote + 1 == text.len || is_nul_or(text.data[quote + 1], AFTER_STRING);
}

/* The offset just past the quote that closes the one at an offset, or of the argument's end. */
static size_t skip_quoted(struct slice text, size_t at)
{
    char quote = text.data[at];
    while (++at < text.len && text.data[at] && text.data[at] != quote) {
        /* Between single quotes, a backslash escapes in Python, and not in a shell. */
        if (text.data[at] == '\\' && at + 1 < text.len && text.data[at + 1] &&
            (quote == '"' || !string_ends_at(text, at + 1) || text.data[at + 1] != quote))
            at++;
    }
    return at + (at < text.len && text.data[at]);
}

struct slice script_word(struct slice text, const char *ends)
{
    if (slice_starts(text, "(") || slice_starts(text, "[")) /* ("user", "password") */
        return (struct slice){text.data, slice_span_not(text, *text.data == '(' ? ")" : "]")};

    size_t at = 0;
    while (at < text.len && !is_nul_or(text.data[at], WORD_ENDS) && !strchr(ends, text.data[at])) {
        char c = text.data[at];
        if (c != '"' && c != '\'') {
            at += c == '\\' && at + 1 < text.len && text.data[at + 1] ? 2 : 1;
            continue;
        }
        /* A quote at the end of a bare word most likely closes a string around the command. */
        if (at && !strchr("\"'$", text.data[at - 1]) && string_ends_at(text, at))
            break;
        at = skip_quoted(text, at);
        if (string_ends_at(text, at - 1))
            break;
    }
    return (struct slice){text.data, at};
}

static bool starts_with_any(struct slice text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (slice_starts(text, prefixes[i]))
            return true;
    }
    return false;
}

bool is_reference(struct slice value)
{
    for (size_t i = 0; i < ARRAY_SIZE(schemes); i++)
        slice_skip(&value, schemes[i]);
    value = slice_unquote(value);
    if (starts_with_any(value, lookups, ARRAY_SIZE(lookups)))
        return true;
    if (!slice_skip(&value, "$") || !value.len)
        return false;
    if (slice_skip(&value, "("))
        return slice_span(value, LOWER) >= 2 &&
               slice_span(value, LOWER " \"$/.-_)" UPPER) == value.len;
    if (slice_skip(&value, "{"))
        return slice_span(value, LETTERS DIGITS "_@*") && value.data[value.len - 1] == '}';
    size_t digits = 0;
    for (size_t i = 0; i < value.len; i++)
        digits += isdigit((uint8_t)value.data[i]) != 0;
    return digits <= 2 && (slice_has_only(value, UPPER DIGITS "_") || slice_is(value, "@") ||
                           slice_is(value, "*"));
}

uint64_t referenced_arguments(struct slice reference)
{
    const char *sign = slice_find(reference, "argv[") ?: slice_find(reference, "$");
    if (!sign)
        return 0;
    struct slice number = slice_between(sign, slice_end(reference));
    number = slice_from(number, slice_span(number, "argv[${"));
    if (slice_starts(number, "@") || slice_starts(number, "*"))
        return UINT64_MAX;
    int digit = number.len ? *number.data - '0' : -1;
    if (digit < 0 || digit > 9)
        return 0;
    /* A shell's first argument after the script is $0. An interpreter's is argv[1]. */
    return 1ULL << (digit + (*sign == '$'));
}

bool is_port(struct slice value)
{
    struct slice ports = slice_cut(&value, '/');
    if (!ports.len || !slice_has_only(ports, DIGITS ":.-,") ||
        (value.len && !slice_is(value, "tcp") && !slice_is(value, "udp")))
        return false;
    for (struct slice number; (number = next_run(&ports)).len;) {
        if (number.len > PORT_DIGITS_MAX)
            return false;
    }
    return true;
}

/* Words, a sentence, a file's name or a version. */
static bool reads_as_ordinary(struct slice value)
{
    if (value.len < DOUBTFUL_MIN || is_port(value) || slice_has_any(value, " "))
        return true;
    if (!slice_has_only(value, LETTERS DIGITS "-_./:,=@+~*${}"))
        return false;
    if (!slice_has_any(value, DIGITS))
        return !has_random_case(value) &&
               (slice_has_any(value, "-_./:,=") || is_pronounceable(value));
    return slice_has_any(value, ".:,/=$") && !slice_has_any(value, UPPER);
}

bool could_be_secret(struct slice value, enum secrecy secrecy)
{
    for (size_t i = 0; i < ARRAY_SIZE(switch_values); i++) {
        if (slice_is(value, switch_values[i]))
            return false;
    }
    if (secrecy == SECRET_NOT || is_reference(value) ||
        starts_with_any(value, sources, ARRAY_SIZE(sources)))
        return false;
    if (secrecy == SECRET_SURELY || slice_starts(value, "('") || slice_starts(value, "(\""))
        return true;
    return !is_path(value) && (secrecy == SECRET_LIKELY || !reads_as_ordinary(value));
}
