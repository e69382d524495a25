#include "protocols/parts/sink.h"

void parts_emit(struct parts *parts, struct label label, struct slice bytes, size_t context)
{
    struct http_part part = {label.place, label.name, bytes.data,
                             bytes.len,   context,    label.wrapping};
    if (context < bytes.len)
        parts->handler->part(&part, parts->handler->context);
}

bool parts_piece(struct parts *parts, struct label label, struct slice piece)
{
    size_t context = 0;
    if (piece.len && parts->fresh && parts->fresh > piece.data)
        context = parts->fresh - piece.data;
    parts_emit(parts, label, piece, context);
    return context < piece.len;
}

void parts_inspect(struct parts *parts, struct label label, struct slice text)
{
    struct findings findings = {parts, label};
    struct content_handler handler = findings_handler(&findings);
    if (text.len)
        content_read_text(text.data, text.len, parts->handler->budget, &handler);
}

void parts_text(struct parts *parts, struct label label, struct slice text)
{
    if (parts_piece(parts, label, text))
        parts_inspect(parts, label, text);
}

void parts_unread(struct parts *parts, const char *cause)
{
    parts->handler->unread(cause, parts->handler->context);
}

static void pass_on(const struct findings *findings, const struct unpacked *bytes,
                    void (*callback)(const struct http_part *part, void *context))
{
    struct label label = findings->label;
    _cleanup_free_ char *both =
        label.wrapping ? xformat("%s+%s", label.wrapping, bytes->wrapping) : NULL;
    struct http_part part = {label.place, label.name,     bytes->data,
                             bytes->len,  bytes->context, both ?: bytes->wrapping};
    if (callback && part.context < part.len)
        callback(&part, findings->parts->handler->context);
}

static void on_unpacked(const struct unpacked *bytes, void *context)
{
    const struct findings *findings = context;
    pass_on(findings, bytes, findings->parts->handler->part);
}

static void on_decoded(const struct unpacked *bytes, void *context)
{
    const struct findings *findings = context;
    pass_on(findings, bytes, findings->parts->handler->decoded);
}

static void on_blob(const struct blob *blob, void *context)
{
    const struct findings *findings = context;
    const struct http_handler *handler = findings->parts->handler;
    handler->blob(blob, findings->label.place, handler->context);
}

static void on_unread(const char *cause, void *context)
{
    const struct findings *findings = context;
    parts_unread(findings->parts, cause);
}

struct content_handler findings_handler(struct findings *findings)
{
    return (struct content_handler){on_unpacked, on_blob, on_unread, findings, on_decoded};
}
