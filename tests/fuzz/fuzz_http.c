/* The input is a client's writes, with "~~" and a byte between them. The byte says what happens. */
#include "events.h"
#include "protocols/http.h"
#include "support.h"

static void on_request(const struct http_request *request, _unused_ void *context)
{
    require(request->method && request->path);
    fuzz_touch_text(request->method);
    fuzz_touch_text(request->path);
    fuzz_touch_text(request->host);
    fuzz_touch_text(request->proxy_for);
    fuzz_touch_text(request->signed_by);
}

static void on_part(const struct http_part *part, _unused_ void *context)
{
    require(part->context < part->len);
    fuzz_touch_text(part->name);
    fuzz_touch_text(part->wrapping);
    _cleanup_free_ char *data = memcpy(xalloc(part->len), part->data, part->len);
    _cleanup_(strings_free) struct strings hosts = {0};
    http_find_urls(data, part->len, &hosts);
    free(http_field_at(data, part->len, part->len / 2, part->len / 2 + 1));
}

static void on_blob(const struct blob *blob, _unused_ enum place place, _unused_ void *context)
{
    fuzz_touch(blob->layer->data, blob->layer->len);
}

static void on_unread(const char *cause, _unused_ void *context)
{
    require(cause && *cause);
}

static struct content_budget budget;
static struct http_handler handler = {.request = on_request,
                                      .part = on_part,
                                      .blob = on_blob,
                                      .unread = on_unread,
                                      .budget = &budget,
                                      .may_be_container_engine = true};

static void interrupt(struct http_stream *stream, struct http_input *input, uint8_t choice)
{
    unsigned amount = choice >> 2;
    input->frame_at = NO_FRAME;
    if (choice % 4 == 1) {
        input->offset += amount;
        input->frame_at = amount % 8;
    } else if (choice % 4 == 2) {
        input->offset += (uint64_t)amount << 32;
    } else if (choice % 4 == 3) {
        http_stream_flush(stream, &handler);
        require(!http_stream_is_waiting(stream));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    budget = (struct content_budget){0};
    handler.rules = fuzz_rules();
    struct http_stream *stream = http_stream_new();
    struct http_input input = {.frame_at = NO_FRAME};
    for (size_t start = 0, end; start < len; start = end + 3) {
        const uint8_t *separator = memmem(data + start, len - start, "~~", 2);
        end = separator ? (size_t)(separator - data) : len;
        input.context = MIN(start, EVENT_CONTEXT_MAX);
        input.data = (const char *)data + start - input.context;
        input.len = input.context + end - start;
        http_stream_feed(stream, &input, &handler);
        input.offset += end - start;
        interrupt(stream, &input, end + 2 < len ? data[end + 2] : 3);
    }
    /* A stream may be freed with or without an end. */
    if (len % 2)
        http_stream_end(stream, &handler);
    http_stream_free(&stream);
    require(!budget.memory);
    return 0;
}
