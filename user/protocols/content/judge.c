#include "protocols/content/judge.h"

#include "protocols/content/classify/classify.h"
#include "protocols/content/classify/model.h"
#include "protocols/content/escape.h"
#include "protocols/content/idle.h"

#define WINDOW 32000
#define PIECE_MAX 8192 /* a run up to this long waits for the next window, to come in one piece */
#define LOOKAHEAD 256  /* a part that ends this close to the window's end may go on */
#define CONTEXT 320    /* bytes that are kept, for labels and for the start of a run */
#define SAMPLE 48      /* decoded bytes that show where the groups of base64 begin */
#define FRACTION 256

enum occasion {
    WINDOW_FULL,
    PAUSED,
    ENDED,
};

/* A text that was classified: the window, or what a part of it decodes to. */
struct view {
    struct span raw;
    struct unescaped plain;
    struct survey survey;
    const struct content_layer *outer;
    bool in_encoding;
};

static void view_free(struct view *view)
{
    unescaped_free(&view->plain);
    survey_free(&view->survey);
}

static size_t raw_at(const struct view *view, size_t plain)
{
    return unescaped_to_raw(&view->plain, plain);
}

static void view_classify(const struct judge *judge, struct view *view, bool open)
{
    bool is_noise = is_all_noise(view->raw);
    if (is_noise)
        view->plain.text = view->raw;
    else
        unescape(&view->plain, view->raw, open);
    view->survey = (struct survey){.text = view->plain.text, .open = open};
    if (is_noise)
        survey_add(&view->survey,
                   (struct part){0, view->raw.len, view->raw.len, .suspicion = PART_SURE});
    else
        classify(&view->survey);
    /* The bytes that were fed are always judged. Those that they unpack to can be far more. */
    size_t examined = view->survey.examined + 3 * view->plain.tried;
    array_each(part, &view->survey.parts)
        examined += part->encoding ? (part->end - part->start) / 2 : 0;
    if (judge->outer) {
        meter_work(&judge->reading->meter,
                   examined * WORK_PER_EXAMINED_BYTE + view->survey.parts.count * WORK_PER_STEP);
    }
}

static bool is_plain(struct span bytes)
{
    if (model_weigh(bytes, 0, bytes.len) < -(int)bytes.len / 2)
        return true;
    size_t len = 0;
    while (len < bytes.len && is_text(bytes.data[len]))
        len++;
    return len == bytes.len;
}

/* How many characters stand before the first whole group, if a run decodes to something plain. */
static size_t find_phase(struct span digits, enum encoding encoding)
{
    uint8_t sample[SAMPLE];
    size_t phases = digits.len < SAMPLE / 2 ? 0 : encoding == ENCODING_HEX ? 2 : 4, found = 0;
    int best = BITS(-12);
    for (size_t phase = 0; phase < phases; phase++) {
        size_t len = sizeof(sample);
        digits_decode((struct decoder){.encoding = encoding}, span_part(digits, phase, digits.len),
                      sample, &len);
        /* A tie goes to the first, as for zeros, which are plain in every phase. */
        int weight = model_weigh((struct span){sample, len}, 0, len) + (phase ? BITS(12) : 0);
        if (weight < best) {
            best = weight;
            found = phase;
        }
    }
    explicit_bzero(sample, sizeof(sample));
    return found;
}

static struct span decode(struct buffer *out, struct span digits, enum encoding encoding)
{
    size_t len = digits.len * digit_bits(encoding) / 8;
    uint8_t *bytes = (uint8_t *)buffer_extend(out, len);
    digits_decode((struct decoder){.encoding = encoding}, digits, bytes, &len);
    return (struct span){bytes, len};
}

/* The share of a part's size that lies after a position. */
static size_t size_after(struct judge *judge, const struct part *part, size_t from)
{
    if (from == part->start) {
        judge->fraction = part->encoding ? FRACTION * 3 / 4 : 0;
        return part->size;
    }
    /* The part's size was rounded down, which must not add up over many small pieces. */
    size_t whole = part->size * FRACTION + (part->encoding ? FRACTION * 3 / 4 : 0);
    size_t share = judge->fraction + whole * (part->end - from) / (part->end - part->start);
    judge->fraction = share % FRACTION;
    return share / FRACTION;
}

static void report_parts(struct judge *judge, const struct view *view, size_t from);

/* Reports what of a part lies after the position from, in the unescaped text. */
static void report_part(struct judge *judge, const struct view *view, const struct part *part,
                        size_t from)
{
    from = MAX(from, part->start);
    size_t start = raw_at(view, from);
    struct content_layer layer = {(const char *)view->raw.data + start,
                                  raw_at(view, part->end) - start, view->outer};
    struct blob blob = {.layer = &layer, .doubtful = part->suspicion == PART_DOUBTFUL};

    _cleanup_(buffer_free) struct buffer storage = {0};
    if (part->encoding) {
        struct span text = view->plain.text, digits = span_part(text, part->start, part->end);
        size_t first = part->start + find_phase(digits, part->encoding);
        struct span bytes = decode(&storage, span_part(text, first, part->end), part->encoding);
        size_t before = digits_count(part->encoding, span_part(text, first, MAX(first, from)));
        size_t known = MIN(before * digit_bits(part->encoding) / 8, bytes.len);
        bool decodes = is_plain(bytes);
        if (decodes && !view->in_encoding) {
            _cleanup_(view_free) struct view inner = {bytes, .outer = &layer, .in_encoding = true};
            view_classify(judge, &inner, view->survey.open && part->end == text.len);
            report_parts(judge, &inner, unescaped_from_raw(&inner.plain, known));
            return;
        }
        /* The search for values undoes one encoding only, so text under two is in disguise. */
        blob.doubtful |= decodes;
        blob.decoded = (const char *)bytes.data + known;
        blob.decoded_len = bytes.len - known;
    }

    struct reading *reading = judge->reading;
    blob.size = size_after(judge, part, from);
    /* A few escapes among random bytes are chance, and those bytes count as they stand. */
    if (!part->encoding && layer.len - (part->end - from) <= layer.len / 4)
        blob.size += layer.len - (part->end - from);
    blob.extends = from > part->start && reading->reporter == judge;
    blob.doubtful &= !(blob.extends && judge->was_sure);
    judge->was_sure = !blob.doubtful;
    reading->reporter = judge;
    reading->handler->blob(&blob, reading->handler->context);
}

static void report_parts(struct judge *judge, const struct view *view, size_t from)
{
    array_each(part, &view->survey.parts) {
        if (part->suspicion != PART_PLAIN && part->end > from)
            report_part(judge, view, part, from);
    }
}

/* Whether a part is better judged once more bytes have come. */
static bool should_wait(const struct view *view, const struct part *part, enum occasion occasion)
{
    if (occasion != WINDOW_FULL)
        return occasion == PAUSED && part->unfinished;
    return part->end + LOOKAHEAD > view->plain.text.len &&
           raw_at(view, part->end) - raw_at(view, part->start) <= PIECE_MAX;
}

/* Where the next window starts. Inside base64 or hex that must be between two groups. */
static size_t find_cut(const struct view *view, size_t settled)
{
    struct span text = view->plain.text;
    size_t cut = settled - MIN(settled, CONTEXT);
    array_each(part, &view->survey.parts) {
        if (!part->encoding || part->start >= cut || part->end <= cut)
            continue;
        const uint8_t *values = digit_values[part->encoding];
        size_t count = digits_count(part->encoding, span_part(text, part->start, cut));
        for (; cut < part->end && (count % 4 || values[text.data[cut]] == NO_DIGIT); cut++)
            count += values[text.data[cut]] != NO_DIGIT;
    }
    return raw_at(view, MIN(cut, settled));
}

static void judge_window(struct judge *judge, enum occasion occasion)
{
    if (judge->settled >= judge->window.len || !judge->reading->handler->blob)
        return;
    _cleanup_(view_free) struct view view = {
        .raw = {(const uint8_t *)judge->window.data, judge->window.len},
        .outer = judge->outer,
        .in_encoding = judge->in_encoding,
    };
    view_classify(judge, &view, occasion != ENDED);

    size_t settled = view.plain.text.len;
    array_each(part, &view.survey.parts) {
        if (part->suspicion == PART_PLAIN || raw_at(&view, part->end) <= judge->settled)
            continue;
        if (should_wait(&view, part, occasion)) {
            settled = part->start;
            break;
        }
        size_t from = unescaped_from_raw(&view.plain, judge->reported);
        if (from < part->end)
            report_part(judge, &view, part, from);
        judge->reported = raw_at(&view, part->end);
    }

    size_t cut = occasion == ENDED ? judge->window.len : find_cut(&view, settled);
    judge->settled = MAX(raw_at(&view, settled), judge->reported) - cut;
    judge->reported -= MIN(judge->reported, cut);
    buffer_drop_front(&judge->window, cut);
}

void judge_add(struct judge *judge, struct span bytes)
{
    while (bytes.len && judge->reading->handler->blob) {
        struct span taken = span_take(&bytes, WINDOW - judge->window.len);
        buffer_add(&judge->window, taken.data, taken.len);
        if (judge->window.len == WINDOW)
            judge_window(judge, WINDOW_FULL);
    }
}

void judge_retract(struct judge *judge, size_t len)
{
    buffer_truncate(&judge->window, judge->window.len - MIN(len, judge->window.len));
    judge->settled = MIN(judge->settled, judge->window.len);
    judge->reported = MIN(judge->reported, judge->window.len);
}

void judge_pause(struct judge *judge)
{
    judge_window(judge, PAUSED);
    shrink_idle(&judge->window);
}

void judge_end(struct judge *judge)
{
    /* What a pause left open may look different now that it is known to end. */
    judge->settled -= judge->settled && judge->settled == judge->window.len;
    judge_window(judge, ENDED);
    judge_retract(judge, judge->window.len);
}

void judge_free(struct judge *judge)
{
    if (judge->reading->reporter == judge)
        judge->reading->reporter = NULL;
    buffer_free(&judge->window);
}
