#include "broker/grants/target.h"

#include "base/glob.h"
#include "base/text.h"

enum path_reading {
    SLASHES_DECODED = 1,
    PARAMETERS_DROPPED = 2,
    PATH_READINGS = 4,
};

/* Web frameworks and Google's APIs let these replace the request line. */
static const char *const overriding_headers[] = {
    "x-http-method-override", "x-http-method", "x-method-override",
    "x-original-url",         "x-rewrite-url",
};
static const char *const overriding_fields[] = {"_method", "$httpMethod", "x-http-method-override"};

size_t form_values(struct slice form, const char *name, struct strings *values)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    size_t count = 0;
    while (form.len) {
        /* Some servers split at ';' as well. */
        size_t len = 0;
        while (len < form.len && form.data[len] != '&' && form.data[len] != ';')
            len++;
        struct slice value = slice_take(&form, len);
        slice_take(&form, 1);

        buffer_truncate(&decoded, 0);
        if (!slice_is(slice_percent_decode(slice_cut(&value, '='), &decoded), name))
            continue;
        buffer_truncate(&decoded, 0);
        if (++count <= FORM_VALUES_MAX && values)
            strings_add(values, slice_percent_decode(value, &decoded).data);
    }
    return count;
}

bool message_is_protobuf(const struct http_message *message)
{
    struct slice type = message_media_type(message);
    return slice_skip(&type, "application/grpc") ||
           slice_is_any(type, "application/x-protobuf|application/protobuf");
}

bool message_is_form(const struct http_message *message)
{
    return slice_is(message_media_type(message), "application/x-www-form-urlencoded");
}

/* CGI gives "X-Name" and "X_Name" the same variable. */
static bool is_overriding_header(const char *name)
{
    char dashed[32];
    size_t len = strnlen(name, sizeof(dashed));
    for (size_t i = 0; i < len; i++)
        dashed[i] = (char)(name[i] == '_' ? '-' : name[i]);
    for (size_t i = 0; i < ARRAY_SIZE(overriding_headers); i++) {
        if (slice_is((struct slice){dashed, len}, overriding_headers[i]))
            return true;
    }
    return false;
}

static bool has_override(const struct http_message *request)
{
    array_each(header, &request->headers) {
        if (is_overriding_header(header->name))
            return true;
    }
    struct slice form = message_is_form(request) ? slice_of_buffer(&request->body) : slice_of("");
    for (size_t i = 0; i < ARRAY_SIZE(overriding_fields); i++) {
        if (form_values(message_query(request), overriding_fields[i], NULL) ||
            form_values(form, overriding_fields[i], NULL))
            return true;
    }
    return false;
}

/* Whether a segment is "." or ".." to a server that decodes the path, once or twice. */
static bool has_dot_segment(struct slice path)
{
    _cleanup_(buffer_free) struct buffer once = {0}, twice = {0};
    if (memchr(path.data, '%', path.len))
        path = slice_percent_decode(slice_percent_decode(path, &once), &twice);
    while (path.len) {
        /* An encoded NUL ends a segment here too, as it ends the path for a server in C. */
        struct slice segment = slice_take(&path, slice_span_not(path, "/\\"));
        if (slice_is_any(slice_cut(&segment, ';'), ".|.."))
            return true;
        slice_take(&path, 1);
    }
    return false;
}

const char *target_ambiguity(const struct http_message *request)
{
    struct slice path = message_path(request);
    if (!slice_starts(path, "/") || slice_starts(path, "//") || slice_has_any(path, "#\\") ||
        has_dot_segment(path))
        return "its path can be read in two ways";
    /* Google's and OData's batches. The outer request's credential serves for all of them. */
    if (slice_is(message_media_type(request), "multipart/mixed"))
        return "its body can hold other requests";
    return has_override(request) ? "a header or field of it overrides its method or path" : NULL;
}

/* Gives each character one spelling: itself, unless that would change what the path means. */
static const char *respell(const char *path, unsigned reading, struct buffer *out)
{
    for (const char *at = path; *at; at++) {
        int high = *at == '%' ? hex_digit_value(at[1]) : -1;
        int low = high < 0 ? -1 : hex_digit_value(at[2]);
        if (*at == ';' && reading & PARAMETERS_DROPPED) {
            at += strcspn(at, "/") - 1;
        } else if (low < 0) {
            buffer_add_char(out, *at);
        } else {
            int byte = high << 4 | low;
            bool stays = strchr("%*?", byte) || (byte == '/' && !(reading & SLASHES_DECODED));
            buffer_format(out, stays ? "%%%02X" : "%c", byte);
            at += 2;
        }
    }
    return buffer_text(out);
}

bool target_path_fits(const char *pattern, const char *path)
{
    if (!strpbrk(path, "%;") && !strpbrk(pattern, "%;"))
        return glob_path(pattern, path);

    for (unsigned reading = 0; reading < PATH_READINGS; reading++) {
        _cleanup_(buffer_free) struct buffer wanted = {0}, given = {0};
        if (!glob_path(respell(pattern, reading, &wanted), respell(path, reading, &given)))
            return false;
    }
    return true;
}
