/* Finds gibberish: random bytes, and text that is no language, such as base85 or XORed text. */
#include "protocols/content/classify/framing.h"
#include "protocols/content/classify/hashes.h"
#include "protocols/content/classify/printable_ciphertext.h"

#define SURE_MIN 16
#define DOUBTFUL_MIN 9
#define BINARY_WEIGHT_MIN BITS(24)
#define TEXT_WEIGHT_MIN BITS(30)
#define UNIFORM_WEIGHT_MIN BITS(36)
#define BESIDE_TOKENS_MIN BITS(10)
#define ABSORBED_MAX 128 /* a longer token is too regular to be part of gibberish */
#define TEXT_EFFORT 1000 /* trying every XOR key costs as much as examining so many bytes */
#define NOISE_MIN 2048
#define NOISE_BLOCK 256
#define NOISE_SAMPLE 33
#define NOISE_WEIGHT BITS(1000)
#define GROUP_MAX 11
#define EDGE_NEAR 8
#define EDGE_FAR 24
#define EDGE_SLACK 3 /* random bytes at each edge that may look ordinary by chance */

/*
 * A part of the text to search, and the tokens in it that may turn out to be part of some
 * gibberish.
 */
struct gibberish_area {
    size_t start, end;
    const struct region *token, *tokens_end;
};

/* Whether the byte at a position ends a token in ordinary data. beyond is the byte after it. */
static bool is_delimiter(struct byte_view text, size_t at, size_t beyond)
{
    return !text.data[at] || is_one_of(text.data[at], " \t\r\n\"'=:&.,;/<>()") ||
           beyond >= text.len || !is_alnum(text.data[beyond]);
}

/* The weight of a range, without the tokens in it and their delimiters. */
static int weigh_beside_tokens(struct byte_view text, struct weighted_range range,
                               const struct gibberish_area *area)
{
    int sum = 0;
    size_t at = range.start;
    for (const struct region *token = area->token;
         token < area->tokens_end && token->start < range.end; token++) {
        if (token->start > at) {
            bool delimited = is_delimiter(text, token->start - 1, token->start - 2);
            sum += model_weigh(text, at, token->start + !delimited);
        }
        at = token->end;
        at -= at < text.len && !is_delimiter(text, at, at + 1);
    }
    return sum + model_weigh(text, at, range.end);
}

static bool is_binary(struct byte_view text, struct weighted_range range)
{
    size_t count = 0;
    for (size_t i = range.start; i < range.end && count < 4; i++)
        count += !is_text(text.data[i]);
    return count == 4;
}

/* Whether it is short words, with nothing but the usual separators between them. */
static bool is_grouped(struct byte_view text, struct weighted_range range)
{
    size_t word = 0;
    for (size_t i = range.start; i < range.end; i++) {
        word = is_alnum(text.data[i]) ? word + 1 : 0;
        if (word > GROUP_MAX || (!word && !is_one_of(text.data[i], " \t\r\n\"',;:.-_/|")))
            return false;
    }
    return true;
}

static bool is_border(uint8_t c)
{
    return is_one_of(c, " \t\r\n\"");
}

/*
 * Whether a range may be extended to a natural edge: the bytes between are few, or look random too.
 */
static bool can_bridge(struct byte_view text, size_t start, size_t end)
{
    return end - start <= EDGE_NEAR ||
           (end - start < EDGE_FAR &&
            model_weigh(text, start, end) > BITS(-1) * (int)(end - start));
}

/*
 * Extends a range to a natural edge nearby: the end of the area or, for printable gibberish, a
 * blank or a quote.
 */
static void adjust_edges(struct byte_view text, struct weighted_range *range,
                         const struct gibberish_area *area, bool binary)
{
    size_t start = range->start, end = range->end;
    if (!binary) {
        start += is_border(text.data[start]);
        end -= is_border(text.data[end - 1]);
    }
    size_t left = start, right = end;
    while (left > area->start && start - left < EDGE_FAR &&
           (binary || !is_border(text.data[left - 1])))
        left--;
    while (right < area->end && right - end < EDGE_FAR && (binary || !is_border(text.data[right])))
        right++;
    range->start = can_bridge(text, left, start) ? left : start;
    range->end = can_bridge(text, end, right) ? right : end;
}

static enum suspicion rate_binary(struct byte_view text, struct weighted_range range)
{
    size_t len = range.end - range.start;
    /*
     * Binary framing has short numbers that look random. So a short range counts only if it is
     * nearly the whole text.
     */
    if (len < SURE_MIN && (len < DOUBTFUL_MIN || text.len > SURE_MIN + EDGE_SLACK))
        return SUSPICION_NONE;
    if (!model_is_varied(text, range, 0, BINARY_WEIGHT_MIN))
        return SUSPICION_NONE;
    /* Bytes below 0x80 often parse as protobuf by chance, and XOR can make a token of such bytes.
     */
    if (is_protobuf(text, range.start, range.end) &&
        !is_xored_word(bytes_part(text, range.start, range.end)))
        return SUSPICION_NONE;
    return text.len < SURE_MIN ? SUSPICION_DOUBTFUL : SUSPICION_SURE;
}

static enum suspicion rate_text(struct byte_view text, struct weighted_range range)
{
    if (range.end - range.start < SURE_MIN || !model_is_varied(text, range, 0, TEXT_WEIGHT_MIN))
        return SUSPICION_NONE;
    struct byte_view bytes = bytes_part(text, range.start, range.end);
    if (weigh_as_uniform(bytes) >= UNIFORM_WEIGHT_MIN)
        return is_grouped(text, range) ? SUSPICION_DOUBTFUL : SUSPICION_SURE;
    return is_xored_text(bytes) ? SUSPICION_SURE : SUSPICION_NONE;
}

static void copy_tokens_before(struct classification *result, struct gibberish_area *area,
                               size_t position)
{
    for (; area->token < area->tokens_end && area->token->end <= position; area->token++) {
        classification_add(result, *area->token);
        area->start = area->token->end;
    }
}

static void add_gibberish(struct classification *result, struct gibberish_area *area,
                          struct weighted_range range, enum suspicion suspicion)
{
    for (; area->token < area->tokens_end && area->token->start < range.end; area->token++) {
        range.start = MIN(range.start, area->token->start);
        range.end = MAX(range.end, area->token->end);
        suspicion = MAX(suspicion, area->token->suspicion);
    }
    size_t len = range.end - range.start;
    size_t slack =
        MIN(range.start - area->start, EDGE_SLACK) + MIN(area->end - range.end, EDGE_SLACK);
    bool may_grow = result->open && range.end == result->text.len;
    classification_add(result,
                       (struct region){range.start, range.end, len + slack, suspicion,
                                       .unfinished = may_grow && suspicion != SUSPICION_SURE &&
                                                     len < 2 * SURE_MIN});
    area->start = range.end;
}

static void classify_range(struct classification *result, struct gibberish_area *area,
                           struct weighted_range range)
{
    struct byte_view text = result->text;
    copy_tokens_before(result, area, range.start + 1);
    range.start = MAX(range.start, area->start);
    bool has_tokens = area->token < area->tokens_end && area->token->start < range.end;
    if (has_tokens && weigh_beside_tokens(text, range, area) < BESIDE_TOKENS_MIN)
        return;

    bool binary = is_binary(text, range);
    result->examined += binary ? 0 : TEXT_EFFORT;
    enum suspicion suspicion = binary ? rate_binary(text, range) : rate_text(text, range);
    if (suspicion == SUSPICION_NONE)
        return;
    adjust_edges(text, &range, area, binary);
    add_gibberish(result, area, range, suspicion);
}

static void search_area(struct classification *result, struct gibberish_area area)
{
    for (size_t at = area.start;;) {
        struct weighted_range range = model_find(result->text, at, area.end, 0, BINARY_WEIGHT_MIN);
        if (!range.weight)
            break;
        result->examined += MIN(range.end - range.start, ABSORBED_MAX);
        classify_range(result, &area, range);
        at = MAX(range.end, area.start);
    }
    copy_tokens_before(result, &area, area.end);
}

void find_gibberish(struct classification *result, const struct regions *found)
{
    struct gibberish_area area = {.token = found->items, .tokens_end = found->items};
    array_each(region, found) {
        size_t len_max = region->suspicion == SUSPICION_NONE ? HEX_MIN - 1 : ABSORBED_MAX;
        if (region->encoding && region->end - region->start <= len_max) {
            area.tokens_end = region + 1;
            continue;
        }
        area.end = region->start;
        search_area(result, area);
        classification_add(result, *region);
        area = (struct gibberish_area){region->end, 0, region + 1, region + 1};
    }
    area.end = result->text.len;
    search_area(result, area);
}

bool is_all_noise(struct byte_view text)
{
    if (text.len < NOISE_MIN)
        return false;
    /*
     * In random data, every block has bytes above 0x7f throughout, and a sample of it is not valid
     * UTF-8.
     */
    for (size_t at = 0; at < text.len; at += NOISE_BLOCK) {
        size_t start = MIN(at, text.len - NOISE_BLOCK);
        if (model_weigh(text, start, start + NOISE_SAMPLE) <= 0)
            return false;
        for (size_t i = start; i < start + NOISE_BLOCK; i += 32) {
            if (!lanes_bits(lanes_at(text.data + i) | lanes_at(text.data + i + 16)))
                return false;
        }
    }
    struct weighted_range all = {0, text.len, 0};
    return model_is_varied(text, all, 0, NOISE_WEIGHT) && !is_protobuf(text, 0, text.len);
}
