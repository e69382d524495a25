/* Random bytes, and text that reads as no language: ciphertext, base85, XORed text. */
#include "protocols/content/classify/framing.h"
#include "protocols/content/classify/hashes.h"
#include "protocols/content/classify/scrambled.h"

#define SURE_MIN 16
#define DOUBTFUL_MIN 9
#define BINARY_WEIGHT_MIN BITS(24)
#define TEXT_WEIGHT_MIN BITS(30)
#define UNIFORM_WEIGHT_MIN BITS(36)
#define BESIDE_TOKENS_MIN BITS(10)
#define ABSORBED_MAX 128 /* a longer token is too regular to be part of gibberish */
#define TEXT_EFFORT 1000 /* trying every key is like examining this many bytes */
#define NOISE_MIN 2048
#define NOISE_BLOCK 256
#define NOISE_SAMPLE 33
#define NOISE_WEIGHT BITS(1000)
#define GROUP_MAX 11
#define EDGE_NEAR 8
#define EDGE_FAR 24
#define EDGE_SLACK 3 /* random bytes at each edge that may look ordinary by chance */

/* A part of the text, and the tokens in it that gibberish may absorb. */
struct area {
    size_t start, end;
    const struct part *token, *tokens_end;
};

/* Whether the byte at a position ends a token in ordinary data. beyond is the byte after it. */
static bool is_delimiter(struct span text, size_t at, size_t beyond)
{
    return !text.data[at] || is_one_of(text.data[at], " \t\r\n\"'=:&.,;/<>()") ||
           beyond >= text.len || !is_alnum(text.data[beyond]);
}

/* The weight of a stretch apart from the tokens in it, and from their delimiters. */
static int weigh_beside_tokens(struct span text, struct stretch stretch, const struct area *area)
{
    int sum = 0;
    size_t at = stretch.start;
    for (const struct part *token = area->token;
         token < area->tokens_end && token->start < stretch.end; token++) {
        if (token->start > at) {
            bool delimited = is_delimiter(text, token->start - 1, token->start - 2);
            sum += model_weigh(text, at, token->start + !delimited);
        }
        at = token->end;
        at -= at < text.len && !is_delimiter(text, at, at + 1);
    }
    return sum + model_weigh(text, at, stretch.end);
}

static bool is_binary(struct span text, struct stretch stretch)
{
    size_t count = 0;
    for (size_t i = stretch.start; i < stretch.end && count < 4; i++)
        count += !is_text(text.data[i]);
    return count == 4;
}

/* Whether it is short words, with nothing but the usual separators between them. */
static bool is_grouped(struct span text, struct stretch stretch)
{
    size_t word = 0;
    for (size_t i = stretch.start; i < stretch.end; i++) {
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

/* Whether the bytes between a stretch and a natural edge are few, or do not read well either. */
static bool can_bridge(struct span text, size_t start, size_t end)
{
    return end - start <= EDGE_NEAR ||
           (end - start < EDGE_FAR &&
            model_weigh(text, start, end) > BITS(-1) * (int)(end - start));
}

/* Moves the edges to the text's own, or those of printable gibberish to blanks or quotes. */
static void settle_edges(struct span text, struct stretch *stretch, const struct area *area,
                         bool binary)
{
    size_t start = stretch->start, end = stretch->end;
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
    stretch->start = can_bridge(text, left, start) ? left : start;
    stretch->end = can_bridge(text, end, right) ? right : end;
}

static enum suspicion judge_binary(struct span text, struct stretch stretch)
{
    size_t len = stretch.end - stretch.start;
    /* Framing has short numbers that look random. On their own they are no framing. */
    if (len < SURE_MIN && (len < DOUBTFUL_MIN || text.len > SURE_MIN + EDGE_SLACK))
        return PART_PLAIN;
    if (!model_is_varied(text, stretch, 0, BINARY_WEIGHT_MIN) ||
        is_protobuf(text, stretch.start, stretch.end))
        return PART_PLAIN;
    return text.len < SURE_MIN ? PART_DOUBTFUL : PART_SURE;
}

static enum suspicion judge_text(struct span text, struct stretch stretch)
{
    if (stretch.end - stretch.start < SURE_MIN ||
        !model_is_varied(text, stretch, 0, TEXT_WEIGHT_MIN))
        return PART_PLAIN;
    struct span bytes = span_part(text, stretch.start, stretch.end);
    if (weigh_as_uniform(bytes) >= UNIFORM_WEIGHT_MIN)
        return is_grouped(text, stretch) ? PART_DOUBTFUL : PART_SURE;
    return is_xored_text(bytes) ? PART_SURE : PART_PLAIN;
}

static void copy_tokens_before(struct survey *survey, struct area *area, size_t position)
{
    for (; area->token < area->tokens_end && area->token->end <= position; area->token++) {
        survey_add(survey, *area->token);
        area->start = area->token->end;
    }
}

static void add_gibberish(struct survey *survey, struct area *area, struct stretch stretch,
                          enum suspicion suspicion)
{
    for (; area->token < area->tokens_end && area->token->start < stretch.end; area->token++) {
        stretch.start = MIN(stretch.start, area->token->start);
        stretch.end = MAX(stretch.end, area->token->end);
        suspicion = MAX(suspicion, area->token->suspicion);
    }
    size_t len = stretch.end - stretch.start;
    size_t slack =
        MIN(stretch.start - area->start, EDGE_SLACK) + MIN(area->end - stretch.end, EDGE_SLACK);
    bool may_grow = survey->open && stretch.end == survey->text.len;
    survey_add(survey, (struct part){stretch.start, stretch.end, len + slack, suspicion,
                                     .unfinished =
                                         may_grow && suspicion != PART_SURE && len < 2 * SURE_MIN});
    area->start = stretch.end;
}

static void judge_stretch(struct survey *survey, struct area *area, struct stretch stretch)
{
    struct span text = survey->text;
    copy_tokens_before(survey, area, stretch.start + 1);
    stretch.start = MAX(stretch.start, area->start);
    bool has_tokens = area->token < area->tokens_end && area->token->start < stretch.end;
    if (has_tokens && weigh_beside_tokens(text, stretch, area) < BESIDE_TOKENS_MIN)
        return;

    bool binary = is_binary(text, stretch);
    survey->examined += binary ? 0 : TEXT_EFFORT;
    enum suspicion suspicion = binary ? judge_binary(text, stretch) : judge_text(text, stretch);
    if (suspicion == PART_PLAIN)
        return;
    settle_edges(text, &stretch, area, binary);
    add_gibberish(survey, area, stretch, suspicion);
}

static void search_area(struct survey *survey, struct area area)
{
    for (size_t at = area.start;;) {
        struct stretch stretch = model_find(survey->text, at, area.end, 0, BINARY_WEIGHT_MIN);
        if (!stretch.weight)
            break;
        survey->examined += MIN(stretch.end - stretch.start, ABSORBED_MAX);
        judge_stretch(survey, &area, stretch);
        at = MAX(stretch.end, area.start);
    }
    copy_tokens_before(survey, &area, area.end);
}

void find_gibberish(struct survey *survey, const struct parts *found)
{
    struct area area = {.token = found->items, .tokens_end = found->items};
    array_each(part, found) {
        size_t len_max = part->suspicion == PART_PLAIN ? HEX_MIN - 1 : ABSORBED_MAX;
        if (part->encoding && part->end - part->start <= len_max) {
            area.tokens_end = part + 1;
            continue;
        }
        area.end = part->start;
        search_area(survey, area);
        survey_add(survey, *part);
        area = (struct area){part->end, 0, part + 1, part + 1};
    }
    area.end = survey->text.len;
    search_area(survey, area);
}

bool is_all_noise(struct span text)
{
    if (text.len < NOISE_MIN)
        return false;
    /* Every block has bytes above 0x7f throughout, and a sample of it is no UTF-8. */
    for (size_t at = 0; at < text.len; at += NOISE_BLOCK) {
        size_t start = MIN(at, text.len - NOISE_BLOCK);
        if (model_weigh(text, start, start + NOISE_SAMPLE) <= 0)
            return false;
        for (size_t i = start; i < start + NOISE_BLOCK; i += 32) {
            if (!lanes_bits(lanes_at(text.data + i) | lanes_at(text.data + i + 16)))
                return false;
        }
    }
    struct stretch all = {0, text.len, 0};
    return model_is_varied(text, all, 0, NOISE_WEIGHT) && !is_protobuf(text, 0, text.len);
}
