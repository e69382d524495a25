/* Searches inside a value that is itself an encoding, a document or a connection string. */
#include "base/glob.h"
#include "secrets/discover/formats.h"
#include "secrets/discover/names.h"
#include "secrets/discover/quoting.h"
#include "secrets/discover/rclone.h"
#include "secrets/discover/value_lists.h"

#define DEPTH_MAX 8
#define NESTED_MIN 12
#define SURE_BASE64_MIN 16
#define AROUND_MAX 2048 /* the enclosing value is searched again for each finding */
#define KEY_CHARS LETTERS DIGITS "_-."

static const struct strings no_keys;

static struct slice first_statement(struct slice text)
{
    struct slice line;
    do
        line = slice_trim(slice_cut(&text, '\n'));
    while (text.len && (!line.len || *line.data == '#' || *line.data == ';'));
    return line;
}

/* Guesses the format of a value. Returns FORMAT_TEXT if it looks like none. */
static enum file_format format_of(struct slice text)
{
    struct slice line = first_statement(text);
    struct slice after_key = slice_from(line, slice_span(line, KEY_CHARS));
    bool has_key = after_key.len < line.len, has_lines = memchr(text.data, '\n', text.len);
    bool is_list = slice_starts(text, "[") && slice_span(slice_trim(slice_from(text, 1)), "\"{[") &&
                   *(slice_end(text) - 1) == ']';
    if (slice_starts(text, "{") || is_list)
        return slice_find(text, "\"clusters\"") ? FORMAT_KUBECONFIG : FORMAT_JSON;
    if (slice_starts(text, "<"))
        return FORMAT_XML;
    if (slice_starts(line, "machine "))
        return FORMAT_NETRC;
    if (slice_find(text, "/:_") && (has_lines || slice_starts(line, "//")))
        return FORMAT_NPMRC;
    if (has_lines && looks_like_yaml(line))
        return FORMAT_KUBECONFIG;
    if (has_lines && (slice_starts(line, "[") || (has_key && slice_starts(after_key, " ="))))
        return FORMAT_INI;

    /* On one line, only the name tells DB_PASSWORD=a;b=c from a connection string. */
    struct slice variable = {line.data, slice_span(line, UPPER DIGITS "_")};
    bool is_variable = slice_end(variable) == after_key.data && slice_find(variable, "_");
    bool assigns = has_key && slice_starts(after_key, "=") && (has_lines || is_variable);
    return assigns || slice_starts(line, "export ") ? FORMAT_DOTENV : FORMAT_TEXT;
}

/*
 * The kind of a tool's file, such as a kubeconfig, when a variable holds that file's text. Or NULL.
 */
static const char *tool_of(enum file_format format, struct slice text)
{
    if (format == FORMAT_KUBECONFIG && slice_find(text, "clusters") && slice_find(text, "users"))
        return "kubernetes";
    if (format == FORMAT_JSON && slice_find(text, "\"auths\""))
        return "docker";
    return format == FORMAT_NPMRC ? "npm" : NULL;
}

static bool search_lines(struct search *search, const struct named_value *named,
                         enum file_format format)
{
    const struct credential_kind *tool = rules_kind(search->rules, tool_of(format, named->value));
    if (tool && (!search->owner || kind_names_no_issuer(search->owner)))
        search->owner = tool;
    search->among_secrets |= named->says_secret;

    _cleanup_(buffer_free) struct buffer text = {0};
    normalize_text(named->value, &text);
    return !search_parsed(search, format, slice_of_buffer(&text), &no_keys).cause;
}

/* "Name: value", as a header is given to curl or to an MCP server. Git takes it as a setting. */
static bool search_header(const struct search *search, struct slice text)
{
    slice_skip(&text, "http.extraheader=");
    size_t len = slice_span(text, LETTERS DIGITS "-");
    if (!len || !slice_starts(slice_from(text, len), ": "))
        return false;
    _cleanup_(buffer_free) struct buffer name = {0};
    buffer_add(&name, text.data, len);
    search_named(search, name.data, slice_from(text, len + 1), false);
    return true;
}

static bool search_fields(const struct search *search, struct slice text)
{
    _cleanup_(json_wipe) cJSON *root = cJSON_CreateObject();
    if (!memchr(text.data, '=', text.len) || parse_fields(text, root).cause)
        return false;
    /*
     * A password that holds a '=' also parses as fields. So a field is a secret only if its name
     * says so.
     */
    struct search inner = *search;
    inner.among_secrets = false;
    tree_search(&inner, root, &no_keys, FORMAT_INI);
    return true;
}

/*
 * Undoes the quotes and escapes that the program which set the value left in, as Docker's
 * --env-file does. Returns false if there are none.
 */
static bool unescape(struct slice text, struct buffer *out)
{
    struct slice content = slice_unquote(text);
    bool is_quoted = content.len < text.len;
    struct slice first = {text.data, slice_span_not(text, "\\")};
    bool has_lines = slice_starts(slice_from(text, first.len), "\\n") &&
                     !slice_has_any(text, ";\n") &&
                     (looks_like_yaml(first) || format_of(first) == FORMAT_DOTENV);
    if (!is_quoted && !has_lines && !slice_starts(text, "{\\\""))
        return false;
    add_unescaped(out, content, *text.data == '\'' ? ESCAPES_NONE : "nrtu\\\"/");
    return true;
}

/*
 * Reports both forms of an rclone password: rclone sends the plain one, and a copy of its settings
 * holds the obscured one.
 */
static bool search_obscured(const struct search *search, const struct named_value *named)
{
    _cleanup_(buffer_free) struct buffer password = {0};
    if ((!search->is_rclone && !glob_text("RCLONE_*", named->name)) ||
        classify_name(search->rules, named->name).meaning != NAME_PASSWORD ||
        !rclone_reveal(named->value, &password))
        return false;
    search_report_plain(search, "generic", slice_of_buffer(&password), named->value);
    search_report_plain(search, "generic", named->value, named->value);
    return true;
}

static bool decode(struct slice text, struct buffer *out)
{
    _cleanup_(buffer_free) struct buffer bytes = {0};
    /* A short random password is the base64 of some text now and then. */
    bool is_doubtful = text.len < SURE_BASE64_MIN && text.data[text.len - 1] != '=';
    if (is_doubtful || !slice_decode_base64(text, &bytes))
        return false;
    normalize_text(slice_of_buffer(&bytes), out);
    return slice_is_text(slice_of_buffer(out));
}

/* Returns whether the text was read in full. */
static bool search_document(struct search *search, const struct named_value *named)
{
    _cleanup_(buffer_free) struct buffer plain = {0};
    struct slice text = named->value;
    enum file_format format = format_of(text);
    if (format == FORMAT_TEXT && is_list_of_settings(text)) {
        search_shell_words(search, text, true);
        return false;
    }
    if (search_request_fields(search, named))
        return true;
    if (unescape(text, &plain)) {
        search_named(search, named->name, slice_of_buffer(&plain), named->listed);
        return true;
    }
    if (format != FORMAT_TEXT)
        return search_lines(search, named, format);
    if (memchr(text.data, '\n', text.len))
        return false;
    if (search_dsn(search, text) || search_header(search, text))
        return true;
    bool has_fields = search_fields(search, text);
    if (slice_find(text, " "))
        search_shell_words(search, text, !has_fields);
    return has_fields;
}

enum nested_result search_nested(const struct search *search, const struct named_value *named)
{
    struct slice value = named->value;
    struct candidate token;
    if (!search->budget || value.len < NESTED_MIN || value.len > MAX_PARSED ||
        scan_whole_token(search, value, &token))
        return NESTED_NONE;
    if (search->depth == DEPTH_MAX || *search->budget < value.len) {
        *search->budget = 0;
        return NESTED_NONE;
    }
    *search->budget -= value.len;

    struct search inner = *search;
    inner.decoded = true;
    inner.depth++;
    inner.around = (struct slice){value.data, value.len <= AROUND_MAX ? value.len : 0};
    inner.around_is_secret |= named->says_secret;
    size_t found = *search->found;
    _cleanup_(buffer_free) struct buffer text = {0};
    if (search_obscured(&inner, named))
        return NESTED_DOCUMENT;
    if (!decode(value, &text))
        return search_document(&inner, named) && *search->found > found ? NESTED_DOCUMENT
                                                                        : NESTED_NONE;

    inner.just_decoded = inner.in_base64 = true;
    search_named(&inner, named->name, slice_of_buffer(&text), named->listed);
    /*
     * A key file's armour and public numbers are no secret, so the encoded file is not reported as
     * a whole.
     */
    bool has_key = *search->found > found && strstr(buffer_text(&text), "PRIVATE KEY");
    return has_key ? NESTED_DOCUMENT : NESTED_ENCODING;
}
