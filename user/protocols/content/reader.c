#include "protocols/content/reader.h"

#include "protocols/content/idle.h"
#include "protocols/content/search.h"

#define SLICE 16384
/* How many bytes of a broken container are read again as they are. */
#define REWIND_MAX 8192
#define REWIND_SILENT_MAX (130 << 10) /* of one that has yielded nothing: a whole block of zstd */

void reader_init(struct reader *reader, struct reading *reading)
{
    *reader = (struct reader){.reading = reading, .judge.reading = reading};
}

void reader_free(struct reader *reader)
{
    container_free(&reader->container);
    judge_free(&reader->judge);
    buffer_free(&reader->input);
}

char *reader_wrapping(const struct reader *reader, const char *name)
{
    return reader->wrapping ? xformat("%s+%s", reader->wrapping, name) : xstrdup(name);
}

static struct span input_of(const struct reader *reader)
{
    return (struct span){(const uint8_t *)buffer_text(&reader->input), reader->input.len};
}

static void judge_up_to(struct reader *reader, size_t position)
{
    if (position <= reader->judged)
        return;
    judge_add(&reader->judge, span_part(input_of(reader), reader->judged, position));
    reader->judged = position;
}

static void open_container(struct reader *reader, const struct format *format)
{
    judge_retract(&reader->judge, reader->judged - reader->cursor);
    reader->judged = reader->cursor;
    reader->container = container_new(format, reader);
    if (reader->container)
        return;
    reader->reading->is_limited = true;
    reader->is_lost = reader->is_declared;
    reader->cursor++;
}

static void close_container(struct reader *reader)
{
    judge_end(&reader->judge);
    reader_end(reader->container->inner);
    container_free(&reader->container);
    reader->judged = reader->cursor;
}

static size_t rewind_max(const struct container *container)
{
    return container->has_output ? REWIND_MAX : REWIND_SILENT_MAX;
}

/* Goes back over the bytes of a container that proved to be none, or to be broken. */
static void rewind_container(struct reader *reader)
{
    uint64_t consumed = reader->container->consumed;
    size_t len = MIN(consumed, rewind_max(reader->container));
    if (len < consumed)
        close_container(reader);
    container_free(&reader->container);
    reader->cursor -= len;
    reader->judged = reader->cursor;
    reader->cursor += len == consumed && !reader->is_declared;
    meter_work(&reader->reading->meter, len);
}

/* Whether a container that was cut short has shown what its bytes hold. */
static bool was_read(const struct container *container)
{
    return container->has_output && !(container->codec && container->codec->is_waiting);
}

/* Returns false if the container needs more bytes. */
static bool run_container(struct reader *reader, bool is_whole)
{
    struct span input = input_of(reader), in = span_part(input, reader->cursor, input.len);
    enum progress progress = container_run(reader->container, &in);
    reader->judged = reader->cursor = input.len - in.len;
    if (progress == PROGRESS_MORE && !is_whole)
        return false;

    if (progress == PROGRESS_LIMIT) {
        reader->reading->is_limited = true;
        reader->is_lost = reader->is_declared;
        bool is_stuck = !reader->container->consumed;
        close_container(reader);
        reader->cursor += is_stuck;
    } else if (progress == PROGRESS_END ||
               (progress == PROGRESS_MORE && was_read(reader->container))) {
        close_container(reader);
    } else {
        rewind_container(reader);
    }
    reader->is_declared = false;
    reader->reading->previewed = 0;
    return true;
}

/* Returns false if no container starts in the bytes that have come. */
static bool find_container(struct reader *reader, bool is_whole)
{
    struct sighting sighting = search(reader, input_of(reader), reader->cursor, is_whole);
    reader->cursor = sighting.at;
    reader->is_likely = sighting.answer == ANSWER_LIKELY;
    judge_up_to(reader, reader->cursor);
    if (sighting.answer == ANSWER_YES)
        open_container(reader, sighting.format);
    return sighting.answer == ANSWER_YES;
}

static void advance(struct reader *reader, bool is_whole)
{
    while (!reader->is_lost &&
           (reader->container ? run_container(reader, is_whole) : find_container(reader, is_whole)))
        continue;
}

static void drop_old_input(struct reader *reader)
{
    size_t kept = SEARCH_LOOKBACK + (reader->container ? rewind_max(reader->container) : 0);
    if (reader->cursor < 2 * kept)
        return;
    size_t old = reader->cursor - kept;
    judge_up_to(reader, reader->cursor);
    buffer_drop_front(&reader->input, old);
    reader->cursor -= old;
    reader->judged -= old;
}

void reader_feed(struct reader *reader, struct span bytes)
{
    while (bytes.len && !reader->is_lost) {
        struct span slice = span_take(&bytes, SLICE);
        drop_old_input(reader);
        buffer_add(&reader->input, slice.data, slice.len);
        if (reader->declared) {
            reader->is_declared = true;
            open_container(reader, take_ptr(reader->declared));
        }
        advance(reader, false);
    }
}

void reader_pause(struct reader *reader)
{
    if (!reader->container && !reader->is_likely && !reader->is_lost)
        judge_up_to(reader, reader->input.len);
    judge_pause(&reader->judge);
    if (reader->container) {
        reader_pause(reader->container->inner);
        return;
    }
    drop_old_input(reader);
    shrink_idle(&reader->input);
}

void reader_end(struct reader *reader)
{
    if (reader->input.len)
        advance(reader, true);
    judge_end(&reader->judge);
    buffer_truncate(&reader->input, 0);
    reader->cursor = reader->judged = 0;
    reader->is_likely = reader->is_declared = reader->is_lost = false;
}

bool reader_is_unpacking(const struct reader *reader)
{
    return reader->container || reader->is_likely;
}

bool reader_is_waiting(const struct reader *reader)
{
    const struct container *container = reader->container;
    return container && ((container->codec && container->codec->is_waiting) ||
                         reader_is_waiting(container->inner));
}
