/*
 * One line of key=value fields. ADO.NET, ODBC, JDBC and Azure put ';' between them, libpq and
 * lists of options a space, and Redis for .NET and lists of headers a comma.
 */
#include "secrets/discover/formats.h"

#define KEY_CHARS LETTERS DIGITS "_-.:"

/* The length of the key in "key=", or 0. Only between semicolons may a key have spaces. */
static size_t key_len(struct slice text, char separator)
{
    size_t len = slice_span(text, separator == ';' ? KEY_CHARS " " : KEY_CHARS);
    size_t spaces = slice_span(slice_from(text, len), " ");
    return slice_starts(slice_from(text, len + spaces), "=") ? len : 0;
}

static bool separates_fields(struct slice text, char separator)
{
    for (slice_cut(&text, separator); text.len; slice_cut(&text, separator)) {
        text = slice_from(text, slice_span(text, " "));
        if (key_len(text, separator))
            return true;
    }
    return false;
}

static char find_separator(struct slice text)
{
    bool is_options = slice_starts(text, "-");
    if (!is_options && (separates_fields(text, ';') || text.data[text.len - 1] == ';'))
        return ';';
    return separates_fields(text, ' ') || !separates_fields(text, ',') ? ' ' : ',';
}

/* ADO.NET and ODBC write the closing quote or brace twice to mean itself. */
static void read_doubled(struct slice *text, const char *close, struct buffer *out)
{
    for (*text = slice_from(*text, 1);; buffer_add_text(out, close)) {
        struct slice part = slice_cut(text, *close);
        buffer_add(out, part.data, part.len);
        if (!slice_skip(text, close))
            return;
    }
}

/* libpq escapes with a backslash, inside quotes and outside. */
static void read_backslashed(struct slice *text, struct buffer *out)
{
    int close = slice_skip(text, "'") ? '\'' : slice_skip(text, "\"") ? '"' : ' ';
    for (; text->len && *text->data != close; *text = slice_from(*text, 1)) {
        if (text->len > 1)
            slice_skip(text, "\\");
        buffer_add_char(out, *text->data);
    }
    *text = slice_from(*text, text->len && close != ' ');
}

/* Moves past the value and its separator. Returns the value as it was written. */
static struct slice read_value(struct slice *text, char separator, struct buffer *out)
{
    struct slice written = *text;
    bool is_braced = separator == ';' && slice_starts(*text, "{");
    if (separator == ' ')
        read_backslashed(text, out);
    else if (is_braced || slice_starts(*text, "\"") || slice_starts(*text, "'"))
        read_doubled(text, is_braced ? "}" : *text->data == '"' ? "\"" : "'", out);

    bool is_read = text->data > written.data;
    written.len = text->data - written.data;
    struct slice rest = slice_trim(slice_cut(text, separator));
    if (is_read)
        return is_braced ? slice_between(written.data + 1, slice_end(written) - (written.len > 1))
                         : slice_unquote(written);
    buffer_add(out, rest.data, rest.len);
    return rest;
}

/* SQL Server's "tcp:host\instance,port", and libpq's "host,host". */
static void add_servers(cJSON *root, struct slice list)
{
    slice_skip(&list, "tcp:");
    for (size_t i = 0; list.len && i < MAX_HOMES; i++) {
        struct slice server = slice_trim(slice_cut(&list, ','));
        server = slice_cut(&server, '\\');
        if (slice_is(server, ".") || slice_is(server, "(local)"))
            server = slice_of("localhost");
        if (!slice_has_only(server, DIGITS))
            tree_add_text(root, slice_of("host"), server);
    }
}

static void add_field(cJSON *root, struct slice key, struct slice value, struct slice written)
{
    const char *colon = memrchr(key.data, ':', key.len); /* PHP's "mysql:host" */
    key = slice_trim(colon ? slice_between(colon + 1, slice_end(key)) : key);
    if (slice_is_any(key, "server|host|data source|address|addr|hostaddr") &&
        !slice_find(value, "://"))
        add_servers(root, value);
    else
        tree_add_alternative(tree_add_text(root, key, value), written);
}

/* A storage account has a host for each service, named after it. */
static void add_storage_hosts(cJSON *root)
{
    static const char *const services[] = {"blob", "dfs", "file", "queue", "table"};
    const char *account = cJSON_GetStringValue(cJSON_GetObjectItem(root, "AccountName"));
    const char *suffix = cJSON_GetStringValue(cJSON_GetObjectItem(root, "EndpointSuffix"));
    for (size_t i = 0; account && i < ARRAY_SIZE(services); i++) {
        _cleanup_(buffer_free) struct buffer host = {0};
        buffer_format(&host, "%s.%s.%s", account, services[i], suffix ?: "core.windows.net");
        tree_add_host(root, host.data);
    }
}

/* Redis's "host:6380,", and JDBC's "jdbc:sqlserver://host:1433;". */
static bool is_leading_host(struct slice field, char separator)
{
    if (separator == ',')
        return slice_has_only(field, KEY_CHARS);
    return separator == ';' && slice_find(field, "://");
}

struct flaw parse_fields(struct slice text, cJSON *root)
{
    _cleanup_(buffer_free) struct buffer value = {0};
    char separator = find_separator(text);
    size_t fields = 0, words = 0;
    for (struct slice previous = {0}; (text = slice_trim(text)).len;) {
        struct slice key = {text.data,
                            slice_is(previous, HOME_OPTION) ? 0 : key_len(text, separator)};
        if (!key.len) {
            struct slice option = previous;
            previous = slice_cut(&text, separator);
            if (!fields && is_leading_host(previous, separator))
                tree_add_text(root, slice_of("host"), previous);
            else
                words += !slice_starts(previous, "-");
            tree_add_unkeyed(root, slice_is(option, HOME_OPTION) ? slice_of("") : previous);
            continue;
        }

        slice_cut(&text, '=');
        if (separator != ' ' || key.data[key.len] == ' ')
            text = slice_trim(text);
        buffer_truncate(&value, 0);
        struct slice written = read_value(&text, separator, &value);
        add_field(root, key, slice_of_buffer(&value), written);
        previous = key;
        fields++;
    }
    add_storage_hosts(root);
    return (struct flaw){1, words > fields ? "expected key=value" : NULL};
}
