/*
 * Random-looking tokens: runs of letters, digits and "+/-_". A token is made of words, which are
 * its runs of letters and digits.
 */
#include "protocols/content/classify/hashes.h"
#include "protocols/content/classify/lines.h"
#include "protocols/content/classify/model.h"

#define TOKEN_MIN 12      /* characters of base64 with room for 9 bytes */
#define TOKEN_SURE_MIN 22 /* and for 16 */
#define TOKEN_LONG 256
#define HEX_AFFIX_MAX 8 /* other characters in a word of hex, as in "0x" */
#define FOLDER_MIN 3
#define PADDING_MAX 6

#define WEIGHT_MIN BITS(22)
#define WEIGHT_SURE BITS(30)
#define WEIGHT_CERTAIN BITS(80)
#define SEPARATOR_WEIGHT BITS(5)
#define ONE_CASE_BIAS BITS(1.5) /* a smaller alphabet holds fewer surprises */

static size_t word_start(struct span text, size_t start, size_t at)
{
    while (at > start && is_alnum(text.data[at - 1]))
        at--;
    return at;
}

static bool has_one_case(struct span text, size_t start, size_t end)
{
    bool lower = false, upper = false;
    for (size_t i = start; i < end && !(lower && upper); i++) {
        lower |= (uint8_t)(text.data[i] - 'a') < 26;
        upper |= (uint8_t)(text.data[i] - 'A') < 26;
    }
    return !lower || !upper;
}

/* A quick test that passes most names and paths by. */
static bool is_ordinary(struct span text, size_t start, size_t end)
{
    if (end - start > TOKEN_LONG)
        return false;
    int sum = 0, best = 0, digits = 0;
    for (size_t i = start; i + 1 < end; i++) {
        sum = MAX(0, sum + pair_weight(text.data + i) + ONE_CASE_BIAS);
        best = MAX(best, sum);
        digits += is_digit(text.data[i]);
    }
    return best < WEIGHT_MIN && digits < HEX_MIN / 2;
}

static bool is_zeros_in_base64(struct span text, size_t start, size_t end)
{
    return memmem(text.data + start, MIN(end - start, TOKEN_LONG), "AAAAAAA", 7);
}

/* Whether what lies beside a random core belongs to it, as "ghp_" does and "/upload/" does not. */
static bool belongs(struct span text, size_t start, size_t end, uint8_t separator)
{
    if (is_zeros_in_base64(text, start, end))
        return true;
    return end - start <= TOKEN_LONG &&
           model_weigh(text, start, end) > (separator == '/' ? BITS(-5) : BITS(-24));
}

/* Widens a core to the whole token, or else to the part of a path that it is in. */
static struct part widen(struct span text, size_t start, size_t end, struct stretch core)
{
    struct part part = {core.start, core.end, .encoding = ENCODING_BASE64};
    const uint8_t *slash = memrchr(text.data + start, '/', core.start - start);
    size_t left = slash ? (size_t)(slash + 1 - text.data) : start;
    if (belongs(text, left, core.start, '_'))
        part.start = belongs(text, start, left, '/') ? start : left;

    slash = memchr(text.data + core.end, '/', MIN(end - core.end, TOKEN_LONG));
    size_t right = slash ? (size_t)(slash - text.data) : end;
    if (belongs(text, core.end, right, '_'))
        part.end = belongs(text, right, end, '/') ? end : right;
    return part;
}

static bool is_folder_name(struct span text, size_t start, size_t end)
{
    for (size_t i = start; i < end; i++) {
        if ((uint8_t)(text.data[i] - 'a') >= 26)
            return false;
    }
    return end - start >= FOLDER_MIN && end - start < TOKEN_MIN;
}

/* Leaves out the folders before a token, whose names can weigh as much as base64. */
static void trim_folders(struct span text, struct part *part)
{
    const uint8_t *slash;
    while (part->end - part->start >= 2 * TOKEN_MIN &&
           (slash = memchr(text.data + part->start, '/', TOKEN_MIN)) &&
           is_folder_name(text, part->start, slash - text.data) && part->start &&
           is_one_of(text.data[part->start - 1], "/."))
        part->start = slash + 1 - text.data;
}

/* Whether it is several short words with one kind of separator, as a licence key is. */
static bool is_grouped(struct span text, struct stretch core)
{
    size_t separators = 0, last = core.start;
    for (size_t i = core.start; i < core.end && i - last < TOKEN_MIN; i++) {
        if (is_alnum(text.data[i]))
            continue;
        if (separators++ && text.data[i] != text.data[last])
            return false;
        last = i;
    }
    return separators >= 3 && core.end - last <= TOKEN_MIN;
}

static size_t skip_padding(struct span text, size_t at, size_t end)
{
    size_t padded = at;
    while (padded < MIN(end, at + PADDING_MAX) && text.data[padded] == '=')
        padded++;
    return padded < end && is_alnum(text.data[padded]) ? at : padded;
}

/* Adds the part around a core, and returns where it ends. Lines may take it as far as limit. */
static size_t add_token(struct survey *survey, struct part part, struct stretch core, size_t limit)
{
    struct span text = survey->text;
    size_t len = part.end - part.start, core_len = core.end - core.start;
    bool is_labelled = is_labelled_token(survey, part.start, len) ||
                       is_labelled_token(survey, core.start, core_len);
    size_t digits = len + (is_labelled ? 0 : join_lines(survey, &part, limit));
    is_labelled |= digits > len && is_commit_signature(survey, part.start, digits);
    size_t unpadded = part.end;
    part.end = skip_padding(text, part.end, limit);

    /* Unless it is plainly an encoding, a token may be a secret with its characters swapped. */
    bool is_encoding = digits > len || part.end > unpadded || len > TOKEN_LONG;
    size_t bits = has_one_case(text, part.start, part.end) ? 5 : 6;
    part.size = is_encoding ? digits * bits / 8 : len;

    bool has_room = (is_encoding ? digits : core_len) >= TOKEN_SURE_MIN;
    bool is_sure = has_room && (core.weight >= WEIGHT_SURE || digits > len);
    part.suspicion = is_labelled                          ? PART_PLAIN
                     : is_sure && !is_grouped(text, core) ? PART_SURE
                                                          : PART_DOUBTFUL;
    part.unfinished =
        !is_sure && digits < 2 * TOKEN_SURE_MIN && survey->open && part.end == text.len;
    survey_add(survey, part);
    return part.end;
}

/* Whether a core still looks random once it is made of whole words. Names have many words. */
static bool is_random(struct span text, struct stretch core, int bias)
{
    if (core.weight >= WEIGHT_CERTAIN)
        return true;
    int len = core.end - core.start, needed = WEIGHT_MIN;
    for (size_t i = core.start; i < core.end; i++)
        needed += is_alnum(text.data[i]) ? 0 : SEPARATOR_WEIGHT;
    if (is_zeros_in_base64(text, core.start, core.end))
        return true;
    return core.weight >= needed &&
           model_weigh(text, core.start, core.end) >= (BITS(1) - bias) * len;
}

/* Finds the random words between two positions of a token. Returns where it stopped. */
static size_t find_random_words(struct survey *survey, size_t start, size_t end, size_t limit)
{
    struct span text = survey->text;
    int bias = has_one_case(text, start, end) ? ONE_CASE_BIAS : 0;
    for (size_t at = start; at + TOKEN_MIN <= end;) {
        struct stretch core = model_find(text, at, end, bias, WEIGHT_MIN);
        if (!core.weight)
            break;
        bool is_varied = model_is_varied(text, core, bias, WEIGHT_MIN);
        at = core.end;
        /* A few odd characters in a long name do not make it random. */
        if (!is_varied || (core.weight < WEIGHT_CERTAIN && core.end - core.start < TOKEN_MIN - 3))
            continue;
        core.start += !is_alnum(text.data[core.start]);
        core.end -= !is_alnum(text.data[core.end - 1]);
        core.start = word_start(text, start, core.start);
        at = core.end = span_skip(text, core.end, end, alnum_lanes);
        size_t len = core.end - core.start;
        if (len < TOKEN_MIN || !is_random(text, core, bias))
            continue;
        struct part part = widen(text, start, end, core);
        trim_folders(text, &part);
        if (is_usual_width(end - start) && end < text.len && is_one_of(text.data[end], "\r\n"))
            part = (struct part){start, end, .encoding = ENCODING_BASE64};
        /* One long run of base64 stays in one part, whatever it encodes. */
        if (len > TOKEN_LONG || core.weight > 8 * WEIGHT_CERTAIN)
            part.end = end - part.end > TOKEN_LONG ? end : part.end;
        start = at = add_token(survey, part, core, limit);
    }
    return MAX(start, end);
}

/* Finds the next UUID or word of hex in a token. The part is empty if there is none. */
static struct part find_hex(struct survey *survey, size_t start, size_t end)
{
    struct span text = survey->text;
    for (size_t at = start; (at = span_find(text, at, end, 8, hex_lanes)) < end;) {
        size_t stop = span_skip(text, at, end, hex_lanes);
        size_t uuid = stop - at >= 8 ? uuid_len(survey, stop - 8, end) : 0;
        if (uuid)
            return (struct part){at, stop - 8 + uuid, .suspicion = PART_PLAIN};
        size_t near = at - MIN(at - start, HEX_AFFIX_MAX + 1),
               far = MIN(end, stop + HEX_AFFIX_MAX + 1);
        size_t word = span_skip(text, stop, far, alnum_lanes) - word_start(text, near, at);
        size_t affix_max = stop - at >= HEX_MIN ? HEX_AFFIX_MAX : stop - at >= TOKEN_MIN ? 2 : 0;
        if (word <= stop - at + affix_max && !is_zeros_in_base64(text, at, stop)) {
            struct part part = {.start = at, .end = stop};
            judge_hex(survey, &part);
            return part;
        }
        at = stop;
    }
    return (struct part){.start = end, .end = end};
}

static size_t add_hex(struct survey *survey, struct part part, size_t limit)
{
    size_t digits = part.end - part.start;
    size_t more = part.suspicion != PART_PLAIN ? join_lines(survey, &part, limit) : 0;
    if (more) {
        part.size = (digits + more) / 2;
        part.suspicion = PART_SURE;
    }
    survey_add(survey, part);
    return part.end;
}

/* Returns where it stopped, which is past the token's end if further lines continue it. */
static size_t read_token(struct survey *survey, size_t start, size_t end, size_t limit)
{
    size_t hash = start + hash_prefix_len(span_part(survey->text, start, end));
    if (hash > start && is_labelled_token(survey, hash, end - hash)) {
        survey_add(survey, (struct part){start, end, .suspicion = PART_PLAIN});
        return end;
    }
    while (start < end) {
        struct part hex = find_hex(survey, start, end);
        if (hex.start == end)
            return find_random_words(survey, start, end, limit);
        find_random_words(survey, start, hex.start, hex.start);
        start = add_hex(survey, hex, limit);
    }
    return start;
}

void find_tokens(struct survey *survey, size_t start, size_t end)
{
    struct span text = survey->text;
    for (size_t at = start; (at = span_find(text, at, end, TOKEN_MIN, base64_lanes)) < end;) {
        size_t stop = span_skip(text, at, end, base64_lanes);
        survey->examined += (stop - at) / 4;
        if (!is_ordinary(text, at, stop)) {
            survey->examined += MIN(stop - at, TOKEN_LONG);
            stop = read_token(survey, at, stop, end);
        }
        at = stop;
    }
}
