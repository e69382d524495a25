/* The formats that hold one compressed stream. */
#include "protocols/content/formats/formats.h"

#define GZIP_FIXED_HEADER 10
#define GZIP_RESERVED_FLAGS 0xe0
#define MESSAGE_TAIL "\0\0\xff\xff"

static enum progress run_codec(struct container *container, enum codec_kind kind)
{
    if (!container->codec && !container_start_codec(container, kind))
        return PROGRESS_LIMIT;
    return container_decode(container, container_pass);
}

static enum progress run_zlib(struct container *container)
{
    if (!container->codec) {
        container->previewed = container->reading->previewed;
        container->reading->previewed = 0;
    }
    return run_codec(container, CODEC_ZLIB);
}

static enum progress run_zstd(struct container *container)
{
    return run_codec(container, CODEC_ZSTD);
}

static enum progress run_brotli(struct container *container)
{
    return run_codec(container, CODEC_BROTLI);
}

static enum progress run_http_deflate(struct container *container)
{
    if (container->codec)
        return container_decode(container, container_pass);
    if (container->in.len < 2)
        return PROGRESS_MORE;
    const uint8_t *head = container->in.data;
    return run_codec(container, is_zlib_header(head[0], head[1]) ? CODEC_ZLIB : CODEC_DEFLATE);
}

/* A message may end with a final block (RFC 7692, 7.2.3.4), and the next still refers to it. */
static enum progress run_websocket_deflate(struct container *container)
{
    bool *after_final_block = container->state;
    for (;;) {
        if (*after_final_block) {
            /* The tail completes an empty block, unless the sender left out that block's start. */
            enum answer is_tail = starts_with(container->in, MESSAGE_TAIL, 4);
            if (is_tail == ANSWER_UNSURE)
                return PROGRESS_MORE;
            span_take(&container->in, is_tail == ANSWER_YES ? 4 : 0);
            codec_resume(container->codec);
        }
        enum progress progress = run_codec(container, CODEC_DEFLATE);
        *after_final_block = progress == PROGRESS_END;
        if (!*after_final_block)
            return progress;
    }
}

/* The sender fills the header's name, comment and extra field freely, so they are judged. */
static enum progress run_gzip(struct container *container)
{
    bool *has_header = container->state;
    if (!container->codec && !container_start_codec(container, CODEC_GZIP))
        return PROGRESS_LIMIT;
    if (!*has_header) {
        struct span header = container->in;
        uint8_t none;
        enum progress progress = codec_run(container->codec, &container->in, &none, &(size_t){0});
        if (progress != PROGRESS_MORE)
            return progress;
        header.len -= container->in.len;
        span_take(&header, GZIP_FIXED_HEADER - MIN(container->consumed, GZIP_FIXED_HEADER));
        container_pass(container, header);
        *has_header = codec_is_between_blocks(container->codec);
        if (!*has_header)
            return PROGRESS_MORE;
        container_split(container);
    }
    return container_decode(container, container_pass);
}

enum answer recognise_gzip(struct span head)
{
    enum answer answer = starts_with(head, "\x1f\x8b\x08", 3);
    if (answer != ANSWER_YES)
        return answer;
    return head.len < 4                         ? ANSWER_UNSURE
           : head.data[3] & GZIP_RESERVED_FLAGS ? ANSWER_NO
                                                : ANSWER_YES;
}

/* A skippable frame is no container, so what it holds is judged as it stands. */
enum answer recognise_zstd(struct span head)
{
    return starts_with(head, "\x28\xb5\x2f\xfd", 4);
}

const struct format gzip_format = {"gzip", sizeof(bool), .run = run_gzip};
const struct format zlib_format = {"zlib", .run = run_zlib};
const struct format zstd_format = {"zstd", .run = run_zstd};
const struct format brotli_format = {"brotli", .run = run_brotli};
const struct format http_deflate_format = {"deflate", .run = run_http_deflate};
const struct format websocket_deflate_format = {"deflate", sizeof(bool),
                                                .run = run_websocket_deflate};
