#include "protocols/content/blob_finder.h"

#include "protocols/content/classify/classify.h"
#include "protocols/content/classify/model.h"
#include "protocols/content/escape.h"
#include "protocols/content/idle.h"

#define WINDOW 32000
#define PIECE_MAX 8192 /* a run up to this long waits for the next window, to come in one piece */
#define LOOKAHEAD 256  /* a region that ends this close to the window's end may go on */
#define CONTEXT 320    /* bytes that are kept, for labels and for the start of a run */
#define SAMPLE 48      /* decoded bytes that show where the groups of base64 begin */
#define FRACTION 256

enum scan_reason {
    WINDOW_FULL,
    PAUSED,
    ENDED,
};

/* A text that was classified: the window, or what a region of the window decodes to. */
struct classified_text {
    struct byte_view raw;
    struct unescaped plain;
    struct classification result;
    const struct content_layer *outer;
    bool in_encoding;
};

static void view_free(struct classified_text *view)
{
    unescaped_free(&view->plain);
    classification_free(&view->result);
}

static size_t raw_at(const struct classified_text *view, size_t plain)
{
    return unescaped_to_raw(&view->plain, plain);
}

static void view_classify(const struct blob_finder *finder, struct classified_text *view, bool open)
{
    bool is_noise = is_all_noise(view->raw);
    if (is_noise)
        view->plain.text = view->raw;
    else
        unescape(&view->plain, view->raw, open);
    view->result = (struct classification){.text = view->plain.text, .open = open};
    if (is_noise)
        classification_add(&view->result, (struct region){0, view->raw.len, view->raw.len,
                                                          .suspicion = SUSPICION_SURE});
    else
        classify(&view->result);
    /*
     * The bytes that were fed are always classified. Unpacked bytes can be far more, so those are
     * charged to the meter.
     */
    size_t examined = view->result.examined + 3 * view->plain.tried;
    array_each(region, &view->result.regions)
        examined += region->encoding ? (region->end - region->start) / 2 : 0;
    if (finder->outer) {
        meter_work(&finder->shared->meter,
                   examined * WORK_PER_EXAMINED_BYTE + view->result.regions.count * WORK_PER_STEP);
    }
}

static bool is_plain(struct byte_view bytes)
{
    if (model_weigh(bytes, 0, bytes.len) < -(int)bytes.len / 2)
        return true;
    size_t len = 0;
    while (len < bytes.len && is_text(bytes.data[len]))
        len++;
    return len == bytes.len;
}

/* How many characters stand before the first whole group, if a run decodes to something plain. */
static size_t find_phase(struct byte_view digits, enum encoding encoding)
{
    uint8_t sample[SAMPLE];
    size_t phases = digits.len < SAMPLE / 2 ? 0 : encoding == ENCODING_HEX ? 2 : 4, found = 0;
    int best = BITS(-12);
    for (size_t phase = 0; phase < phases; phase++) {
        size_t len = sizeof(sample);
        digits_decode((struct digit_decoder){.encoding = encoding},
                      bytes_part(digits, phase, digits.len), sample, &len);
        /* A tie goes to the first, as for zeros, which are plain in every phase. */
        int weight = model_weigh((struct byte_view){sample, len}, 0, len) + (phase ? BITS(12) : 0);
        if (weight < best) {
            best = weight;
            found = phase;
        }
    }
    explicit_bzero(sample, sizeof(sample));
    return found;
}

static struct byte_view decode(struct buffer *out, struct byte_view digits, enum encoding encoding)
{
    size_t len = digits.len * digit_bits(encoding) / 8;
    uint8_t *bytes = (uint8_t *)buffer_extend(out, len);
    digits_decode((struct digit_decoder){.encoding = encoding}, digits, bytes, &len);
    return (struct byte_view){bytes, len};
}

/* How much of a region's size lies after a position. */
static size_t size_after(struct blob_finder *finder, const struct region *region, size_t from)
{
    if (from == region->start) {
        finder->fraction = region->encoding ? FRACTION * 3 / 4 : 0;
        return region->size;
    }
    /*
     * The region's size was rounded down. The fractions are carried over, so that many small pieces
     * still add up to the whole.
     */
    size_t whole = region->size * FRACTION + (region->encoding ? FRACTION * 3 / 4 : 0);
    size_t share = finder->fraction + whole * (region->end - from) / (region->end - region->start);
    finder->fraction = share % FRACTION;
    return share / FRACTION;
}

static void report_regions(struct blob_finder *finder, const struct classified_text *view,
                           size_t from);

/*
 * Reports as a blob what lies after the position from in a region. from is an offset in the
 * unescaped text.
 */
static void report_region(struct blob_finder *finder, const struct classified_text *view,
                          const struct region *region, size_t from)
{
    from = MAX(from, region->start);
    size_t start = raw_at(view, from);
    struct content_layer layer = {(const char *)view->raw.data + start,
                                  raw_at(view, region->end) - start, view->outer};
    struct blob blob = {.layer = &layer, .doubtful = region->suspicion == SUSPICION_DOUBTFUL};

    _cleanup_(buffer_free) struct buffer storage = {0};
    if (region->encoding) {
        struct byte_view text = view->plain.text,
                         digits = bytes_part(text, region->start, region->end);
        size_t first = region->start + find_phase(digits, region->encoding);
        struct byte_view bytes =
            decode(&storage, bytes_part(text, first, region->end), region->encoding);
        size_t before = digits_count(region->encoding, bytes_part(text, first, MAX(first, from)));
        size_t known = MIN(before * digit_bits(region->encoding) / 8, bytes.len);
        bool decodes = is_plain(bytes);
        if (decodes && !view->in_encoding) {
            _cleanup_(view_free) struct classified_text inner = {bytes, .outer = &layer,
                                                                 .in_encoding = true};
            view_classify(finder, &inner, view->result.open && region->end == text.len);
            report_regions(finder, &inner, unescaped_from_raw(&inner.plain, known));
            return;
        }
        /*
         * The search for values is sure to undo only one encoding. So text under two counts as a
         * doubtful blob.
         */
        blob.doubtful |= decodes;
        blob.decoded = (const char *)bytes.data + known;
        blob.decoded_len = bytes.len - known;
    }

    struct content_shared *shared = finder->shared;
    blob.size = size_after(finder, region, from);
    /* A few escapes among random bytes are chance, and those bytes count as they stand. */
    if (!region->encoding && layer.len - (region->end - from) <= layer.len / 4)
        blob.size += layer.len - (region->end - from);
    blob.extends = from > region->start && shared->last_blob_finder == finder;
    blob.doubtful &= !(blob.extends && finder->was_sure);
    finder->was_sure = !blob.doubtful;
    shared->last_blob_finder = finder;
    shared->handler->blob(&blob, shared->handler->context);
}

static void report_regions(struct blob_finder *finder, const struct classified_text *view,
                           size_t from)
{
    array_each(region, &view->result.regions) {
        if (region->suspicion != SUSPICION_NONE && region->end > from)
            report_region(finder, view, region, from);
    }
}

/* Whether a region should be classified again once more bytes have come. */
static bool should_wait(const struct classified_text *view, const struct region *region,
                        enum scan_reason reason)
{
    if (reason != WINDOW_FULL)
        return reason == PAUSED && region->unfinished;
    return region->end + LOOKAHEAD > view->plain.text.len &&
           raw_at(view, region->end) - raw_at(view, region->start) <= PIECE_MAX;
}

/* Where the next window starts. Inside base64 or hex that must be between two groups. */
static size_t find_cut(const struct classified_text *view, size_t settled)
{
    struct byte_view text = view->plain.text;
    size_t cut = settled - MIN(settled, CONTEXT);
    array_each(region, &view->result.regions) {
        if (!region->encoding || region->start >= cut || region->end <= cut)
            continue;
        const uint8_t *values = digit_values[region->encoding];
        size_t count = digits_count(region->encoding, bytes_part(text, region->start, cut));
        for (; cut < region->end && (count % 4 || values[text.data[cut]] == NO_DIGIT); cut++)
            count += values[text.data[cut]] != NO_DIGIT;
    }
    return raw_at(view, MIN(cut, settled));
}

static void scan_window(struct blob_finder *finder, enum scan_reason reason)
{
    if (finder->settled >= finder->window.len || !finder->shared->handler->blob)
        return;
    _cleanup_(view_free) struct classified_text view = {
        .raw = {(const uint8_t *)finder->window.data, finder->window.len},
        .outer = finder->outer,
        .in_encoding = finder->in_encoding,
    };
    view_classify(finder, &view, reason != ENDED);

    size_t settled = view.plain.text.len;
    array_each(region, &view.result.regions) {
        if (region->suspicion == SUSPICION_NONE || raw_at(&view, region->end) <= finder->settled)
            continue;
        if (should_wait(&view, region, reason)) {
            settled = region->start;
            break;
        }
        size_t from = unescaped_from_raw(&view.plain, finder->reported);
        if (from < region->end)
            report_region(finder, &view, region, from);
        finder->reported = raw_at(&view, region->end);
    }

    size_t cut = reason == ENDED ? finder->window.len : find_cut(&view, settled);
    finder->settled = MAX(raw_at(&view, settled), finder->reported) - cut;
    finder->reported -= MIN(finder->reported, cut);
    buffer_drop_front(&finder->window, cut);
}

void blob_finder_add(struct blob_finder *finder, struct byte_view bytes)
{
    while (bytes.len && finder->shared->handler->blob) {
        struct byte_view taken = bytes_take(&bytes, WINDOW - finder->window.len);
        buffer_add(&finder->window, taken.data, taken.len);
        if (finder->window.len == WINDOW)
            scan_window(finder, WINDOW_FULL);
    }
}

void blob_finder_retract(struct blob_finder *finder, size_t len)
{
    buffer_truncate(&finder->window, finder->window.len - MIN(len, finder->window.len));
    finder->settled = MIN(finder->settled, finder->window.len);
    finder->reported = MIN(finder->reported, finder->window.len);
}

void blob_finder_pause(struct blob_finder *finder)
{
    scan_window(finder, PAUSED);
    shrink_idle(&finder->window);
}

void blob_finder_end(struct blob_finder *finder)
{
    /* A region that a pause left open may be classified differently once its end is known. */
    finder->settled -= finder->settled && finder->settled == finder->window.len;
    scan_window(finder, ENDED);
    blob_finder_retract(finder, finder->window.len);
}

void blob_finder_free(struct blob_finder *finder)
{
    if (finder->shared->last_blob_finder == finder)
        finder->shared->last_blob_finder = NULL;
    buffer_free(&finder->window);
}
