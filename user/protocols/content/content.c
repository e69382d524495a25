#include "protocols/content.h"

#include <pthread.h>

#include "base/guarded.h"
#include "protocols/content/classify/model.h"
#include "protocols/content/encoded_magic.h"
#include "protocols/content/escape.h"
#include "protocols/content/reader.h"

struct content {
    enum content_coding coding;
    struct content_shared shared;
    struct layer_reader reader;
};

static void fill_tables(void)
{
    digits_init();
    model_init();
    encoded_magic_init();
}

static void start(struct content *content, struct content_budget *budget)
{
    /* gzip and zstd are known by their first bytes, whatever is declared. */
    static const struct wrapper_format *const declared[CODING_ZSTD + 1] = {
        [CODING_DEFLATE] = &http_deflate_format,
        [CODING_RAW_DEFLATE] = &websocket_deflate_format,
        [CODING_BROTLI] = &brotli_format,
    };
    content->shared = (struct content_shared){.meter.budget = budget};
    reader_init(&content->reader, &content->shared);
    content->reader.declared = declared[content->coding];
}

struct content *content_new(enum content_coding coding, struct content_budget *budget)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);

    struct content *content = guarded_block_new(sizeof(*content));
    content->coding = coding;
    start(content, budget);
    return content;
}

void content_free(struct content **content)
{
    if (*content)
        reader_free(&(*content)->reader);
    guarded_block_free(take_ptr(*content));
}

static void begin_call(struct content *content, size_t len, const struct content_handler *handler)
{
    content->shared.handler = handler;
    content->shared.is_limited = false;
    meter_begin(&content->shared.meter, len);
}

static void end_call(struct content *content)
{
    struct content_shared *shared = &content->shared;
    decompressor_free(&shared->zlib_probe);
    if (!shared->is_limited && !shared->meter.exhausted)
        return;
    shared->previewed = 0;
    if (shared->handler->unread)
        shared->handler->unread("unpack_limit", shared->handler->context);
}

void content_feed(struct content *content, const char *data, size_t len,
                  const struct content_handler *handler)
{
    begin_call(content, len, handler);
    content->shared.is_limited = len && content->reader.is_unreadable;
    reader_feed(&content->reader, (struct byte_view){(const uint8_t *)data, len});
    end_call(content);
}

/*
 * Classifying the bytes that have come leaves nothing unread, even if it uses up the budget. So
 * end_call() is not needed.
 */
void content_pause(struct content *content, const struct content_handler *handler)
{
    begin_call(content, 0, handler);
    reader_pause(&content->reader);
}

void content_end(struct content *content, const struct content_handler *handler)
{
    begin_call(content, 0, handler);
    reader_end(&content->reader);
    end_call(content);
    reader_free(&content->reader);
    start(content, content->shared.meter.budget);
}

bool content_is_waiting(const struct content *content)
{
    return reader_is_waiting(&content->reader);
}

void content_read_text(const char *text, size_t len, struct content_budget *budget,
                       const struct content_handler *handler)
{
    _cleanup_(content_free) struct content *content = content_new(CODING_NONE, budget);
    content_feed(content, text, len, handler);
    content_end(content, handler);
}

bool content_unescape(struct buffer *out, const char *text, size_t len)
{
    _cleanup_(unescaped_free) struct unescaped plain;
    unescape(&plain, (struct byte_view){(const uint8_t *)text, len}, false);
    if (!plain.ends.count)
        return false;
    *out = plain.storage;
    plain.storage = (struct buffer){0};
    buffer_truncate(out, plain.text.len);
    return true;
}
