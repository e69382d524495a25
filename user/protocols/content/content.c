#include "protocols/content.h"

#include <ctype.h>

#include "base/text.h"
#include "protocols/content/codec.h"

#define CONTEXT 128
#define CHUNK 32768
#define PIECE_MAX 8192
#define MEMORY_MAX (256 << 20)
#define FEED_MAX (16 << 20)

struct content {
    enum content_coding coding;
    struct content_budget *budget;
    struct codec *codec;
    struct buffer header, out, token;
    bool started, stopped;
};

struct content *content_new(enum content_coding coding, struct content_budget *budget)
{
    struct content *content = xalloc(sizeof(*content));
    *content = (struct content){.coding = coding, .budget = budget};
    return content;
}

static void reset(struct content *content)
{
    codec_free(&content->codec);
    buffer_free(&content->header);
    buffer_free(&content->out);
    buffer_free(&content->token);
    content->started = content->stopped = false;
}

void content_free(struct content **content)
{
    if (*content)
        reset(*content);
    free(take_ptr(*content));
}

void content_pause(struct content *content, const struct content_handler *handler)
{
    const unsigned char *text = (unsigned char *)content->token.data;
    size_t len = content->token.len, changes = 0, binary = 0, hex = 0;
    for (size_t i = 0; i < len; i++) {
        size_t char_len = utf8_char_len(content->token.data + i, len - i);
        binary += !char_len || text[i] < ' ';
        hex += !!isxdigit(text[i]);
        changes += i && (!isdigit(text[i - 1]) != !isdigit(text[i]) ||
                         (islower(text[i - 1]) && isupper(text[i])));
    }
    bool is_hash = hex == len && (len == 32 || len == 40);
    if (len >= 20 && !is_hash && (binary * 4 > len || changes * 4 > len)) {
        struct content_layer layer = {content->token.data, len, NULL};
        struct blob blob = {.layer = &layer, .size = hex == len ? len / 2 : len};
        handler->blob(&blob, handler->context);
    }
    buffer_truncate(&content->token, 0);
}

static void judge(struct content *content, struct span in, const struct content_handler *handler)
{
    for (size_t i = 0; i < in.len; i++) {
        bool separates = in.data[i] && strchr(" \n\"&-:.", in.data[i]);
        if (!separates)
            buffer_add_char(&content->token, in.data[i]);
        if (separates || content->token.len == PIECE_MAX)
            content_pause(content, handler);
    }
}

static void unpack(struct content *content, struct span in, const struct content_handler *handler)
{
    static const char *const names[] = {"gzip", "gzip", "deflate", "deflate", "brotli", "zstd"};
    for (size_t total = 0, len = CHUNK; in.len || len == CHUNK; total += len) {
        buffer_drop_front(&content->out, content->out.len - MIN(content->out.len, CONTEXT));
        size_t context = content->out.len;
        uint8_t *out = (uint8_t *)buffer_extend(&content->out, len = CHUNK);
        enum progress progress = codec_run(content->codec, &in, out, &len);
        buffer_truncate(&content->out, context + len);
        struct unpacked bytes = {content->out.data, context + len, context, names[content->coding]};
        if (len)
            handler->unpacked(&bytes, handler->context);
        judge(content, (struct span){out, len}, handler);
        if (progress == PROGRESS_END && content->coding == CODING_RAW_DEFLATE) {
            codec_resume(content->codec);
        } else if (progress == PROGRESS_LIMIT || total > FEED_MAX) {
            content->stopped = true;
            handler->unread("unpack_limit", handler->context);
            return;
        } else if (progress != PROGRESS_MORE) {
            codec_free(&content->codec);
            judge(content, in, handler);
            return;
        }
    }
}

void content_feed(struct content *content, const char *data, size_t len,
                  const struct content_handler *handler)
{
    static const enum codec_kind kinds[] = {CODEC_DEFLATE, CODEC_DEFLATE, CODEC_ZLIB,
                                            CODEC_DEFLATE, CODEC_BROTLI,  CODEC_ZSTD};
    struct span in = {(const uint8_t *)data, len};
    if (!len || content->stopped)
        return;
    if (!content->started) {
        if (content->coding <= CODING_GZIP && (content->header.len || *data == '\x1f')) {
            struct span header = span_take(&in, 10 - content->header.len);
            buffer_add(&content->header, header.data, header.len);
            if (content->header.len < 10)
                return;
        }
        content->started = true;
        if (content->coding > CODING_GZIP || content->header.len)
            content->codec = codec_new(kinds[content->coding], content->budget, MEMORY_MAX);
    }
    if (content->codec)
        unpack(content, in, handler);
    else
        judge(content, in, handler);
}

void content_end(struct content *content, const struct content_handler *handler)
{
    content_pause(content, handler);
    reset(content);
}

bool content_is_waiting(const struct content *content)
{
    return content->codec && codec_is_waiting(content->codec);
}

void content_read_text(const char *text, size_t len, struct content_budget *budget,
                       const struct content_handler *handler)
{
    _cleanup_(content_free) struct content *content = content_new(CODING_NONE, budget);
    content_feed(content, text, len, handler);
    content_end(content, handler);
}
