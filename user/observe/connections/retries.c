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
struct window {
    struct buffer older, newer;
};

static void free_window(void *value)
{
    struct window *window = value;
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

static void window_add(struct window *window, const char *data, size_t len)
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
static bool window_has(const struct window *window, size_t back, const char *data, size_t len)
{
    size_t in_older = back - MIN(back, window->newer.len), first = MIN(in_older, len);
    const char *older = buffer_text(&window->older) + window->older.len - in_older;
    const char *newer = buffer_text(&window->newer) + window->newer.len - (back - in_older);
    return !memcmp(older, data, first) && !memcmp(newer, data + first, len - first);
}

static struct offer_verdict compare(const struct window *window,
                                    const struct stream_position *position,
                                    const struct offer *offer)
{
    if (offer->offset >= position->next)
        return (struct offer_verdict){.missing = offer->offset - position->next};

    uint64_t back = position->next - offer->offset;
    size_t overlap = MIN(back, offer->len);
    if (back > position->longest_call)
        return (struct offer_verdict){.broken = true};
    if (back > window->older.len + window->newer.len)
        return (struct offer_verdict){.unchecked = overlap};
    bool same = window_has(window, back, offer->data, overlap);
    return (struct offer_verdict){.repeated = same ? overlap : 0, .broken = !same};
}

struct offer_verdict retries_judge(struct retries *retries, struct stream_position *position,
                                   const struct offer *offer)
{
    if (!position->id)
        *position = (struct stream_position){.id = ++retries->streams, .next = offer->offset};
    struct window *window =
        table_get(retries->windows, KEY(position->id))
            ?: table_put(retries->windows, KEY(position->id), xalloc(sizeof(*window)));

    struct offer_verdict verdict = compare(window, position, offer);
    if (verdict.missing || verdict.broken) {
        buffer_truncate(&window->older, 0);
        buffer_truncate(&window->newer, 0);
    }
    size_t old = verdict.repeated + verdict.unchecked;
    if (old < offer->len) {
        window_add(window, offer->data + old, offer->len - old);
        position->next = offer->offset + offer->len;
    }
    position->longest_call = MAX(position->longest_call, MAX(offer->call_length, offer->len));
    return verdict;
}
