#include "observe/connections/retries.h"

#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/table.h"

#define WINDOWS_MAX 32
/* As much as the eBPF sensor reports of a call before it knows how much the call took. */
#define HALF_WINDOW ((size_t)128 << 10)

struct retries {
    struct table *windows;
    uint64_t streams;
};

/* The bytes before a stream's next offset. When the newer half is full, the two change places. */
struct retry_window {
    struct buffer older, newer;
};

static void free_window(void *value)
{
    struct retry_window *window = value;
    buffer_free(&window->older);
    buffer_free(&window->newer);
    free(window);
}

struct retries *retries_new(void)
{
    struct retries *retries = xalloc(sizeof(*retries));
    retries->windows = table_new(WINDOWS_MAX, free_window);
    return retries;
}

void retries_free(struct retries **retries)
{
    if (*retries)
        table_free(&(*retries)->windows);
    free_pointer(retries);
}

static void window_add(struct retry_window *window, const char *data, size_t len)
{
    if (window->newer.len >= HALF_WINDOW) {
        struct buffer spare = window->older;
        window->older = window->newer;
        window->newer = spare;
        buffer_truncate(&window->newer, 0);
    }
    buffer_add(&window->newer, data, len);
}

/* Compares data with what the window holds from back bytes before its end. */
static bool window_has(const struct retry_window *window, size_t back, const char *data, size_t len)
{
    size_t in_older = back - MIN(back, window->newer.len), first = MIN(in_older, len);
    const char *older = buffer_text(&window->older) + window->older.len - in_older;
    const char *newer = buffer_text(&window->newer) + window->newer.len - (back - in_older);
    return !memcmp(older, data, first) && !memcmp(newer, data + first, len - first);
}

static struct retry_overlap compare(const struct retry_window *window,
                                    const struct stream_position *position,
                                    const struct write_attempt *attempt)
{
    if (attempt->offset >= position->next)
        return (struct retry_overlap){.missing = attempt->offset - position->next};

    uint64_t back = position->next - attempt->offset;
    size_t overlap = MIN(back, attempt->len);
    if (back > position->longest_call)
        return (struct retry_overlap){.broken = true};
    if (back > window->older.len + window->newer.len)
        return (struct retry_overlap){.unchecked = overlap};
    bool same = window_has(window, back, attempt->data, overlap);
    return (struct retry_overlap){.repeated = same ? overlap : 0, .broken = !same};
}

struct retry_overlap retries_compare(struct retries *retries, struct stream_position *position,
                                     const struct write_attempt *attempt)
{
    if (!position->id)
        *position = (struct stream_position){.id = ++retries->streams, .next = attempt->offset};
    struct retry_window *window =
        table_get(retries->windows, KEY(position->id))
            ?: table_put(retries->windows, KEY(position->id), xalloc(sizeof(*window)));

    struct retry_overlap result = compare(window, position, attempt);
    if (result.missing || result.broken) {
        buffer_truncate(&window->older, 0);
        buffer_truncate(&window->newer, 0);
    }
    size_t old = result.repeated + result.unchecked;
    if (old < attempt->len) {
        window_add(window, attempt->data + old, attempt->len - old);
        position->next = attempt->offset + attempt->len;
    }
    position->longest_call = MAX(position->longest_call, MAX(attempt->call_length, attempt->len));
    return result;
}
