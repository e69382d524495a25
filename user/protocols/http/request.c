#include "protocols/http/request.h"

#include <ctype.h>

#include "protocols/http/docker.h"
#include "protocols/http/exempt.h"
#include "protocols/http/login.h"
#include "protocols/parts/payload.h"

void head_free(struct http_head *head)
{
    array_free(&head->fields);
}

struct slice head_find(const struct http_head *head, const char *name)
{
    array_each(field, &head->fields) {
        if (slice_is(field->name, name))
            return field->value;
    }
    return (struct slice){0};
}

static const char *as_text(struct buffer *buffer, struct slice slice)
{
    buffer_add(buffer, slice.data, slice.len);
    return slice.data ? buffer->data : NULL;
}

/* Takes "scheme://user@host:port" off an absolute URL, and gives its host and port. */
static void take_authority(struct slice *target, struct buffer *out)
{
    struct slice rest = *target, scheme = slice_cut(&rest, ':');
    if (!slice_skip(&rest, "//") || memchr(scheme.data, '/', scheme.len))
        return;

    struct slice scan = rest, authority = slice_cut(&scan, '/');
    *target = (struct slice){rest.data + authority.len, rest.len - authority.len};
    authority = slice_cut(&authority, '#');
    const char *user_end = memrchr(authority.data, '@', authority.len);
    if (user_end)
        slice_take(&authority, user_end + 1 - authority.data);

    const char *colon = strrchr(as_text(out, authority), ':');
    if (!colon || strchr(colon, ']'))
        buffer_add_text(out, slice_is(scheme, "https") ? ":443" : ":80");
}

static struct slice host_of(const struct http_head *head)
{
    struct slice authority = head_find(head, ":authority");
    return authority.data ? authority : head_find(head, "host");
}

/* With :protocol, HTTP/2's CONNECT opens a WebSocket at the server itself. */
static bool asks_for_tunnel(const struct http_head *head)
{
    return slice_is(head->method, "CONNECT") && !head_find(head, ":protocol").data;
}

bool request_is_for_container_engine(const struct http_head *head, const struct part_sink *sink)
{
    return sink->handler->may_be_container_engine && docker_is_request(head);
}

static void announce(const struct http_head *head, const struct buffer *signer, bool has_key,
                     struct part_sink *sink)
{
    _cleanup_(buffer_free) struct buffer method = {0}, path = {0}, host = {0}, proxy_for = {0};
    struct slice target = head->target;
    if (asks_for_tunnel(head)) {
        as_text(&proxy_for, target.len ? target : host_of(head));
    } else {
        target = slice_cut(&target, '?');
        take_authority(&target, &proxy_for);
        as_text(&path, target.len ? target : (struct slice){"/", 1});
    }

    struct http_request request = {
        .method = as_text(&method, head->method),
        .path = buffer_text(&path),
        .host = as_text(&host, host_of(head)),
        .proxy_for = proxy_for.len ? proxy_for.data : NULL,
        .signed_by = signer->len ? signer->data : NULL,
        .has_key = has_key,
        .container_api = request_is_for_container_engine(head, sink),
    };
    request_announce(&request, sink);
}

static void announce_if_changed(const struct http_head *head, struct head_progress *progress,
                                struct part_sink *sink)
{
    _cleanup_(buffer_free) struct buffer signer = {0};
    login_find_signer(head, &signer);
    bool has_key = login_has_key(sink->handler->rules, head);
    size_t host_len = host_of(head).len;
    if (progress->announced && progress->host_len == host_len &&
        progress->signer_len == signer.len && progress->has_key == has_key)
        return;
    *progress = (struct head_progress){progress->emitted, true, host_len, signer.len, has_key};
    announce(head, &signer, has_key, sink);
}

/* The part is emitted as it was sent, and inspected without its percent-encoding. */
static void emit(struct part_label label, struct slice text, struct exemptions *exemptions,
                 struct part_sink *sink)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    if (!sink_emit_new(sink, label, text))
        return;
    if (memchr(text.data, '%', text.len))
        text = slice_percent_decode(text, &decoded);
    inspect_unless_exempt(exemptions, label, text, sink);
}

/* The name is a part too: it may be where the secret is. */
static void emit_named(enum place place, struct http_field field, struct exemptions *exemptions,
                       struct part_sink *sink)
{
    char name[PART_NAME_SIZE] = "";
    for (size_t i = 0; i < field.name.len && field.name.len < sizeof(name); i++)
        name[i] = place == PLACE_HEADER ? tolower((uint8_t)field.name.data[i]) : field.name.data[i];
    emit((struct part_label){.place = place}, field.name, exemptions, sink);
    emit((struct part_label){place, name[0] ? name : NULL, NULL}, field.value, exemptions, sink);
    explicit_bzero(name, sizeof(name));
}

static void emit_target(struct slice target, struct exemptions *exemptions, struct part_sink *sink)
{
    emit((struct part_label){.place = PLACE_URL}, slice_cut(&target, '?'), exemptions, sink);
    while (target.len) {
        struct slice value = slice_cut(&target, '&'), name = slice_cut(&value, '=');
        emit_named(PLACE_QUERY, (struct http_field){name, value}, exemptions, sink);
    }
}

static void emit_field(struct http_field field, struct exemptions *exemptions,
                       struct part_sink *sink)
{
    if (slice_is(field.name, ":path"))
        emit_target(field.value, exemptions, sink);
    else if (slice_is(field.name, "host") || slice_is(field.name, ":authority"))
        sink_emit_and_inspect(sink, (struct part_label){.place = PLACE_URL}, field.value);
    else
        emit_named(PLACE_HEADER, field, exemptions, sink);
}

/* Of a head that is emitted again, only the new bytes come, so the handler gets no whole lines. */
static void emit_line(const struct http_head *head, struct http_line line,
                      struct exemptions *exemptions, struct part_sink *sink)
{
    const struct http_handler *handler = sink->handler;
    bool is_framed = handler->begin_line && sink->fresh == head->text.data;
    if (is_framed && !handler->begin_line(&line, handler->context))
        return;
    if (line.is_first) {
        sink_emit_and_inspect(sink, (struct part_label){.place = PLACE_URL}, line.name);
        emit_target(line.value, exemptions, sink);
    } else {
        emit_field((struct http_field){line.name, line.value}, exemptions, sink);
    }
    if (is_framed)
        handler->end_line(handler->context);
}

void request_emit(const struct http_head *head, struct head_progress *progress,
                  struct part_sink *sink)
{
    if (progress->emitted == head->text.len)
        return;
    if (request_is_for_container_engine(head, sink) && docker_emit_head(head, sink))
        progress->announced = false;
    if (head->method.data)
        announce_if_changed(head, progress, sink);

    struct exemptions exemptions = {0};
    sink->fresh = head->text.data + progress->emitted;
    if (head->has_line)
        emit_line(head, (struct http_line){head->method, head->target, true}, &exemptions, sink);
    array_each(field, &head->fields)
        emit_line(head, (struct http_line){field->name, field->value, false}, &exemptions, sink);
    sink->fresh = NULL;
    progress->emitted = head->text.len;
}
