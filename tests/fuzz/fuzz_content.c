/*
 * The first byte picks a coding, and the second a size of pieces. The rest is read whole and in
 * pieces, which must give the same blobs, and then in pieces with a pause after each.
 */
#include "protocols/content.h"
#include "support.h"

struct totals {
    size_t blobs, size;
    bool may_differ;
};

static void on_unpacked(const struct unpacked *bytes, void *context)
{
    struct totals *totals = context;
    /* How much of a broken stream these two libraries yield depends on its pieces. */
    totals->may_differ |= strstr(bytes->wrapping, "zstd") || strstr(bytes->wrapping, "brotli");
    require(bytes->context < bytes->len && bytes->wrapping);
    fuzz_touch(bytes->data, bytes->len);
}

static void on_blob(const struct blob *blob, void *context)
{
    struct totals *totals = context;
    require(blob->layer->len && blob->size <= blob->layer->len + 8);
    for (const struct content_layer *layer = blob->layer; layer; layer = layer->outer)
        fuzz_touch(layer->data, layer->len);
    fuzz_touch(blob->decoded, blob->decoded_len);
    totals->blobs++;
    totals->size += blob->size;
}

static void on_unread(const char *cause, void *context)
{
    struct totals *totals = context;
    fuzz_touch_text(cause);
    totals->may_differ = true;
}

static struct totals read_all(enum content_coding coding, const char *data, size_t len, size_t step,
                              bool pauses)
{
    struct totals totals = {0};
    struct content_budget budget = {0};
    const struct content_handler handler = {on_unpacked, on_blob, on_unread, &totals, on_unpacked};
    _cleanup_(content_free) struct content *content = content_new(coding, &budget);
    for (size_t at = 0; at < len; at += step) {
        content_feed(content, data + at, MIN(step, len - at), &handler);
        if (pauses)
            content_pause(content, &handler);
    }
    content_end(content, &handler);
    require(!budget.memory && !content_is_waiting(content));
    return totals;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    if (len < 2)
        return 0;
    enum content_coding coding = data[0] % (CODING_ZSTD + 1);
    size_t step = 1 + data[1];
    const char *rest = (const char *)data + 2;
    struct totals whole = read_all(coding, rest, len - 2, len, false);
    struct totals split = read_all(coding, rest, len - 2, step, false);
    require(whole.may_differ || split.may_differ ||
            (whole.blobs == split.blobs && whole.size == split.size));
    read_all(coding, rest, len - 2, step + len / 32, true);
    return 0;
}
