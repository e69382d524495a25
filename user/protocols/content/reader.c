#include "protocols/content/reader.h"

#include "protocols/content/detect.h"
#include "protocols/content/idle.h"

#define SLICE 16384
/*
 * If a wrapper turns out to be malformed, up to this many of its bytes are classified as plain
 * bytes instead.
 */
#define REWIND_MAX 8192
#define REWIND_SILENT_MAX (130 << 10) /* if it has given no output: a whole block of zstd */

void reader_init(struct layer_reader *reader, struct content_shared *shared)
{
    *reader = (struct layer_reader){.shared = shared, .blobs.shared = shared};
}

void reader_free(struct layer_reader *reader)
{
    wrapper_free(&reader->wrapper);
    blob_finder_free(&reader->blobs);
    buffer_free(&reader->input);
}

char *reader_wrapping(const struct layer_reader *reader, const char *name)
{
    return reader->wrapping ? xformat("%s+%s", reader->wrapping, name) : xstrdup(name);
}

static struct byte_view input_of(const struct layer_reader *reader)
{
    return (struct byte_view){(const uint8_t *)buffer_text(&reader->input), reader->input.len};
}

static void classify_up_to(struct layer_reader *reader, size_t position)
{
    if (position <= reader->classified)
        return;
    blob_finder_add(&reader->blobs, bytes_part(input_of(reader), reader->classified, position));
    reader->classified = position;
}

static void open_wrapper(struct layer_reader *reader, const struct wrapper_format *format)
{
    blob_finder_retract(&reader->blobs, reader->classified - reader->cursor);
    reader->classified = reader->cursor;
    reader->wrapper = wrapper_new(format, reader);
    if (reader->wrapper)
        return;
    reader->shared->is_limited = true;
    reader->is_unreadable = reader->is_declared;
    reader->cursor++;
}

static void close_wrapper(struct layer_reader *reader)
{
    blob_finder_end(&reader->blobs);
    reader_end(reader->wrapper->inner);
    wrapper_free(&reader->wrapper);
    reader->classified = reader->cursor;
}

static size_t rewind_max(const struct wrapper *wrapper)
{
    return wrapper->has_output ? REWIND_MAX : REWIND_SILENT_MAX;
}

/* Goes back over the bytes of a wrapper that proved to be none, or to be broken. */
static void rewind_wrapper(struct layer_reader *reader)
{
    uint64_t consumed = reader->wrapper->consumed;
    size_t len = MIN(consumed, rewind_max(reader->wrapper));
    if (len < consumed)
        close_wrapper(reader);
    wrapper_free(&reader->wrapper);
    reader->cursor -= len;
    reader->classified = reader->cursor;
    reader->cursor += len == consumed && !reader->is_declared;
    meter_work(&reader->shared->meter, len);
}

/* Whether a wrapper that was cut short has shown what its bytes hold. */
static bool was_read(const struct wrapper *wrapper)
{
    return wrapper->has_output && !(wrapper->decompressor && wrapper->decompressor->is_waiting);
}

/* Returns false if the wrapper needs more bytes. */
static bool run_wrapper(struct layer_reader *reader, bool is_whole)
{
    struct byte_view input = input_of(reader), in = bytes_part(input, reader->cursor, input.len);
    enum unpack_status status = wrapper_run(reader->wrapper, &in);
    reader->classified = reader->cursor = input.len - in.len;
    if (status == UNPACK_MORE && !is_whole)
        return false;

    if (status == UNPACK_LIMIT) {
        reader->shared->is_limited = true;
        reader->is_unreadable = reader->is_declared;
        bool is_stuck = !reader->wrapper->consumed;
        close_wrapper(reader);
        reader->cursor += is_stuck;
    } else if (status == UNPACK_END || (status == UNPACK_MORE && was_read(reader->wrapper))) {
        close_wrapper(reader);
    } else {
        rewind_wrapper(reader);
    }
    reader->is_declared = false;
    reader->shared->previewed = 0;
    return true;
}

/* Returns false if no wrapper starts in the bytes that have come. */
static bool find_wrapper(struct layer_reader *reader, bool is_whole)
{
    struct wrapper_start found = detect_wrapper(reader, input_of(reader), reader->cursor, is_whole);
    reader->cursor = found.at;
    reader->is_likely = found.answer == RECOGNISED_LIKELY;
    classify_up_to(reader, reader->cursor);
    if (found.answer == RECOGNISED_YES)
        open_wrapper(reader, found.format);
    return found.answer == RECOGNISED_YES;
}

static void advance(struct layer_reader *reader, bool is_whole)
{
    while (!reader->is_unreadable &&
           (reader->wrapper ? run_wrapper(reader, is_whole) : find_wrapper(reader, is_whole)))
        continue;
}

static void drop_old_input(struct layer_reader *reader)
{
    size_t kept = SEARCH_LOOKBACK + (reader->wrapper ? rewind_max(reader->wrapper) : 0);
    if (reader->cursor < 2 * kept)
        return;
    size_t old = reader->cursor - kept;
    classify_up_to(reader, reader->cursor);
    buffer_drop_front(&reader->input, old);
    reader->cursor -= old;
    reader->classified -= old;
}

void reader_feed(struct layer_reader *reader, struct byte_view bytes)
{
    while (bytes.len && !reader->is_unreadable) {
        struct byte_view slice = bytes_take(&bytes, SLICE);
        drop_old_input(reader);
        buffer_add(&reader->input, slice.data, slice.len);
        if (reader->declared) {
            reader->is_declared = true;
            open_wrapper(reader, take_ptr(reader->declared));
        }
        advance(reader, false);
    }
}

void reader_pause(struct layer_reader *reader)
{
    if (!reader->wrapper && !reader->is_likely && !reader->is_unreadable)
        classify_up_to(reader, reader->input.len);
    blob_finder_pause(&reader->blobs);
    if (reader->wrapper) {
        reader_pause(reader->wrapper->inner);
        return;
    }
    drop_old_input(reader);
    shrink_idle(&reader->input);
}

void reader_end(struct layer_reader *reader)
{
    if (reader->input.len)
        advance(reader, true);
    blob_finder_end(&reader->blobs);
    buffer_truncate(&reader->input, 0);
    reader->cursor = reader->classified = 0;
    reader->is_likely = reader->is_declared = reader->is_unreadable = false;
}

bool reader_is_unpacking(const struct layer_reader *reader)
{
    return reader->wrapper || reader->is_likely;
}

bool reader_is_waiting(const struct layer_reader *reader)
{
    const struct wrapper *wrapper = reader->wrapper;
    return wrapper && ((wrapper->decompressor && wrapper->decompressor->is_waiting) ||
                       reader_is_waiting(wrapper->inner));
}
