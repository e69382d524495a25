#include "protocols/non_http/non_http.h"

/* The first protocol that accepts a connection's first bytes gets the connection. */
static const struct non_http_protocol *const protocols[] = {
    &socks_protocol,
};

static bool choose_protocol(struct non_http *current, struct slice bytes)
{
    for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
        if (protocols[i]->starts(bytes)) {
            *current = (struct non_http){protocols[i], xalloc(protocols[i]->state_size)};
            return true;
        }
    }
    return false;
}

bool non_http_feed(struct non_http *current, struct slice *bytes, struct stream_payload *raw,
                   struct part_sink *sink)
{
    while (bytes->len) {
        if (!current->protocol && !choose_protocol(current, *bytes))
            return false;
        enum non_http_status status = current->protocol->feed(current->state, bytes, raw, sink);
        if (status != NON_HTTP_CONTINUES)
            non_http_end(current, raw, sink);
        if (status == NON_HTTP_OVER)
            return false;
    }
    return true;
}

void non_http_flush(struct non_http *current, struct stream_payload *raw, struct part_sink *sink)
{
    if (current->protocol)
        current->protocol->flush(current->state, raw, sink);
}

void non_http_end(struct non_http *current, struct stream_payload *raw, struct part_sink *sink)
{
    non_http_flush(current, raw, sink);
    non_http_free(current);
}

bool non_http_is_waiting(const struct non_http *current)
{
    return current->protocol && current->protocol->is_waiting(current->state);
}

void non_http_free(struct non_http *current)
{
    if (!current->protocol)
        return;
    current->protocol->release(current->state);
    explicit_bzero(current->state, current->protocol->state_size);
    free(current->state);
    *current = (struct non_http){0};
}
