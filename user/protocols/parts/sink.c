#include "protocols/parts/sink.h"

void sink_emit(struct part_sink *sink, struct part_label label, struct slice bytes, size_t context)
{
    struct http_part part = {label.place, label.name, bytes.data,
                             bytes.len,   context,    label.wrapping};
    if (context < bytes.len)
        sink->handler->part(&part, sink->handler->context);
}

bool sink_emit_new(struct part_sink *sink, struct part_label label, struct slice piece)
{
    size_t context = 0;
    if (piece.len && sink->fresh && sink->fresh > piece.data)
        context = sink->fresh - piece.data;
    sink_emit(sink, label, piece, context);
    return context < piece.len;
}

void sink_inspect(struct part_sink *sink, struct part_label label, struct slice text)
{
    struct content_sink target = {sink, label};
    struct content_handler handler = content_sink_handler(&target);
    if (text.len)
        content_read_text(text.data, text.len, sink->handler->budget, &handler);
}

void sink_emit_and_inspect(struct part_sink *sink, struct part_label label, struct slice text)
{
    if (sink_emit_new(sink, label, text))
        sink_inspect(sink, label, text);
}

void sink_unread(struct part_sink *sink, const char *cause)
{
    sink->handler->unread(cause, sink->handler->context);
}

static void pass_on(const struct content_sink *target, const struct unpacked *bytes,
                    void (*callback)(const struct http_part *part, void *context))
{
    struct part_label label = target->label;
    _cleanup_free_ char *both =
        label.wrapping ? xformat("%s+%s", label.wrapping, bytes->wrapping) : NULL;
    struct http_part part = {label.place, label.name,     bytes->data,
                             bytes->len,  bytes->context, both ?: bytes->wrapping};
    if (callback && part.context < part.len)
        callback(&part, target->sink->handler->context);
}

static void on_unpacked(const struct unpacked *bytes, void *context)
{
    const struct content_sink *target = context;
    pass_on(target, bytes, target->sink->handler->part);
}

static void on_decoded(const struct unpacked *bytes, void *context)
{
    const struct content_sink *target = context;
    pass_on(target, bytes, target->sink->handler->decoded);
}

static void on_blob(const struct blob *blob, void *context)
{
    const struct content_sink *target = context;
    const struct http_handler *handler = target->sink->handler;
    handler->blob(blob, target->label.place, handler->context);
}

static void on_unread(const char *cause, void *context)
{
    const struct content_sink *target = context;
    sink_unread(target->sink, cause);
}

struct content_handler content_sink_handler(struct content_sink *target)
{
    return (struct content_handler){on_unpacked, on_blob, on_unread, target, on_decoded};
}
