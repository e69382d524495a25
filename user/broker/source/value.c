#include "broker/source/value.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

/* A request must reach its destination while its credential is still good. */
#define EXPIRY_MARGIN_MAX (30 * SECOND)

void source_value_free(struct source_value *value)
{
    buffer_free(&value->problem);
    buffer_free(&value->secret);
    buffer_free(&value->key_id);
    buffer_free(&value->session_token);
}

bool source_value_fail(struct source_value *value, const char *format, ...)
{
    char problem[LOG_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof(problem), format, arguments);
    va_end(arguments);
    if (!value->problem.len)
        buffer_add_text(&value->problem, problem);
    return false;
}

void source_value_set_lifetime(struct source_value *value, uint64_t lifetime)
{
    value->terms.renew_after = lifetime / 3 * 2;
    value->terms.use_until = lifetime - MIN(lifetime / 10, EXPIRY_MARGIN_MAX);
}

static bool is_one_line(const struct buffer *text)
{
    return slice_is_text(slice_of_buffer(text)) && !slice_has_any(slice_of_buffer(text), "\r\n\t");
}

bool source_value_check(struct source_value *value, const char *what)
{
    if (!value->secret.len)
        return source_value_fail(value, "%s gave no credential.", what);
    if (value->secret.len > SOURCE_VALUE_MAX || value->session_token.len > SOURCE_VALUE_MAX)
        return source_value_fail(value, "%s gave over %zu KiB.", what, SOURCE_VALUE_MAX >> 10);
    if (!is_one_line(&value->secret) || !is_one_line(&value->session_token) ||
        !slice_has_only(slice_of_buffer(&value->key_id), LETTERS DIGITS "-_."))
        return source_value_fail(value, "%s did not give one line of UTF-8 text.", what);
    return !value->problem.len;
}

void source_value_send(struct broker_link *link, uint64_t ticket, const struct source_value *value)
{
    const struct buffer *texts[] = {&value->problem, &value->secret, &value->key_id,
                                    &value->session_token};
    _cleanup_(buffer_free) struct buffer rest = {0};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        record_add_text(&rest, i && value->problem.len ? "" : buffer_text(texts[i]));
    struct fetched_record record = {ticket, value->terms};
    broker_link_send(link, RECORD_FETCH, RECORD_PART(record), slice_of_buffer(&rest));
}

bool source_value_parse(struct slice record, uint64_t *ticket, struct source_value *value)
{
    struct buffer *texts[] = {&value->problem, &value->secret, &value->key_id,
                              &value->session_token};
    struct fetched_record start;
    if (!record_take(&record, &start, sizeof(start)))
        return false;
    *ticket = start.ticket;
    value->terms = start.terms;
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        buffer_add_text(texts[i], record_take_text(&record) ?: "");
    return true;
}

void secret_text_trim(struct buffer *text)
{
    trim_pasted(text);
    struct slice bare = slice_unquote(slice_of_buffer(text));
    buffer_drop_front(text, bare.data - buffer_text(text));
    buffer_truncate(text, bare.len);
}

/* The file is opened without waiting, since it could be a FIFO. */
static bool read_file(const char *name, struct buffer *out, struct source_value *value)
{
    _cleanup_free_ char *path =
        *name == '~' ? xformat("%s%s", getenv("HOME") ?: "", name + 1) : xstrdup(name);
    _cleanup_close_ int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int err = fd < 0 ? -errno : buffer_read_fd(out, fd, SOURCE_VALUE_MAX);
    return !err || source_value_fail(value, "%s cannot be read: %s.", path, strerror(-err));
}

bool secret_place_read(const struct secret_place *place, struct buffer *out,
                       struct source_value *value)
{
    buffer_add_text(out, place->env ? getenv(place->env) ?: "" : "");
    if (place->file && !read_file(place->file, out, value))
        return false;
    secret_text_trim(out);
    if (out->len)
        return true;
    return place->env ? source_value_fail(value, "$%s is not set.", place->env)
                      : source_value_fail(value, "%s is empty.", place->file);
}
