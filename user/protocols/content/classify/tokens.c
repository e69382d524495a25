/*
 * Finds random-looking tokens: runs of letters, digits and "+/-_". A token's words are its runs of
 * letters and digits. Its core is the range that the model rates as random.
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

static size_t word_start(struct byte_view text, size_t start, size_t at)
{
    while (at > start && is_alnum(text.data[at - 1]))
        at--;
    return at;
}

static bool has_one_case(struct byte_view text, size_t start, size_t end)
{
    bool lower = false, upper = false;
    for (size_t i = start; i < end && !(lower && upper); i++) {
        lower |= (uint8_t)(text.data[i] - 'a') < 26;
        upper |= (uint8_t)(text.data[i] - 'A') < 26;
    }
    return !lower || !upper;
}

/* A quick test that rules out most names and paths. */
static bool is_ordinary(struct byte_view text, size_t start, size_t end)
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

static bool is_zeros_in_base64(struct byte_view text, size_t start, size_t end)
{
    return memmem(text.data + start, MIN(end - start, TOKEN_LONG), "AAAAAAA", 7);
}

/* Whether what lies beside a random core belongs to it, as "ghp_" does and "/upload/" does not. */
static bool belongs_to_token(struct byte_view text, size_t start, size_t end, uint8_t separator)
{
    if (is_zeros_in_base64(text, start, end))
        return true;
    return end - start <= TOKEN_LONG &&
           model_weigh(text, start, end) > (separator == '/' ? BITS(-5) : BITS(-24));
}

/* Widens a core to the whole token, or else to the part of a path that it is in. */
static struct region widen(struct byte_view text, size_t start, size_t end,
                           struct weighted_range core)
{
    struct region region = {core.start, core.end, .encoding = ENCODING_BASE64};
    const uint8_t *slash = memrchr(text.data + start, '/', core.start - start);
    size_t left = slash ? (size_t)(slash + 1 - text.data) : start;
    if (belongs_to_token(text, left, core.start, '_'))
        region.start = belongs_to_token(text, start, left, '/') ? start : left;

    slash = memchr(text.data + core.end, '/', MIN(end - core.end, TOKEN_LONG));
    size_t right = slash ? (size_t)(slash - text.data) : end;
    if (belongs_to_token(text, core.end, right, '_'))
        region.end = belongs_to_token(text, right, end, '/') ? end : right;
    return region;
}

static bool is_folder_name(struct byte_view text, size_t start, size_t end)
{
    for (size_t i = start; i < end; i++) {
        if ((uint8_t)(text.data[i] - 'a') >= 26)
            return false;
    }
    return end - start >= FOLDER_MIN && end - start < TOKEN_MIN;
}

/* Leaves out the folders before a token, whose names can weigh as much as base64. */
static void trim_folders(struct byte_view text, struct region *region)
{
    const uint8_t *slash;
    while (region->end - region->start >= 2 * TOKEN_MIN &&
           (slash = memchr(text.data + region->start, '/', TOKEN_MIN)) &&
           is_folder_name(text, region->start, slash - text.data) && region->start &&
           is_one_of(text.data[region->start - 1], "/."))
        region->start = slash + 1 - text.data;
}

/* Whether it is several short words with one kind of separator, as a licence key is. */
static bool is_grouped(struct byte_view text, struct weighted_range core)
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

static size_t skip_padding(struct byte_view text, size_t at, size_t end)
{
    size_t padded = at;
    while (padded < MIN(end, at + PADDING_MAX) && text.data[padded] == '=')
        padded++;
    return padded < end && is_alnum(text.data[padded]) ? at : padded;
}

/*
 * Adds the region around a core, and returns where it ends. Further lines may extend it as far as
 * limit.
 */
static size_t add_token(struct classification *result, struct region region,
                        struct weighted_range core, size_t limit)
{
    struct byte_view text = result->text;
    size_t len = region.end - region.start, core_len = core.end - core.start;
    bool is_labelled = is_labelled_token(result, region.start, len) ||
                       is_labelled_token(result, core.start, core_len);
    size_t digits = len + (is_labelled ? 0 : join_lines(result, &region, limit));
    is_labelled |= digits > len && is_commit_signature(result, region.start, digits);
    size_t unpadded = region.end;
    region.end = skip_padding(text, region.end, limit);

    /* Unless it is plainly an encoding, a token may be a secret with its characters swapped. */
    bool is_encoding = digits > len || region.end > unpadded || len > TOKEN_LONG;
    size_t bits = has_one_case(text, region.start, region.end) ? 5 : 6;
    region.size = is_encoding ? digits * bits / 8 : len;

    bool has_room = (is_encoding ? digits : core_len) >= TOKEN_SURE_MIN;
    bool is_sure = has_room && (core.weight >= WEIGHT_SURE || digits > len);
    region.suspicion = is_labelled                          ? SUSPICION_NONE
                       : is_sure && !is_grouped(text, core) ? SUSPICION_SURE
                                                            : SUSPICION_DOUBTFUL;
    region.unfinished =
        !is_sure && digits < 2 * TOKEN_SURE_MIN && result->open && region.end == text.len;
    classification_add(result, region);
    return region.end;
}

/* Whether a core still looks random once it is made of whole words. Names have many words. */
static bool is_random(struct byte_view text, struct weighted_range core, int bias)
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
static size_t find_random_words(struct classification *result, size_t start, size_t end,
                                size_t limit)
{
    struct byte_view text = result->text;
    int bias = has_one_case(text, start, end) ? ONE_CASE_BIAS : 0;
    for (size_t at = start; at + TOKEN_MIN <= end;) {
        struct weighted_range core = model_find(text, at, end, bias, WEIGHT_MIN);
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
        at = core.end = bytes_skip(text, core.end, end, alnum_lanes);
        size_t len = core.end - core.start;
        if (len < TOKEN_MIN || !is_random(text, core, bias))
            continue;
        struct region region = widen(text, start, end, core);
        trim_folders(text, &region);
        if (is_usual_width(end - start) && end < text.len && is_one_of(text.data[end], "\r\n"))
            region = (struct region){start, end, .encoding = ENCODING_BASE64};
        /* One long run of base64 stays one region, whatever it encodes. */
        if (len > TOKEN_LONG || core.weight > 8 * WEIGHT_CERTAIN)
            region.end = end - region.end > TOKEN_LONG ? end : region.end;
        start = at = add_token(result, region, core, limit);
    }
    return MAX(start, end);
}

/* Finds the next UUID or word of hex in a token. The region is empty if there is none. */
static struct region find_hex(struct classification *result, size_t start, size_t end)
{
    struct byte_view text = result->text;
    for (size_t at = start; (at = bytes_find(text, at, end, 8, hex_lanes)) < end;) {
        size_t stop = bytes_skip(text, at, end, hex_lanes);
        size_t uuid = stop - at >= 8 ? uuid_len(result, stop - 8, end) : 0;
        if (uuid)
            return (struct region){at, stop - 8 + uuid, .suspicion = SUSPICION_NONE};
        size_t near = at - MIN(at - start, HEX_AFFIX_MAX + 1),
               far = MIN(end, stop + HEX_AFFIX_MAX + 1);
        size_t word = bytes_skip(text, stop, far, alnum_lanes) - word_start(text, near, at);
        size_t affix_max = stop - at >= HEX_MIN ? HEX_AFFIX_MAX : stop - at >= TOKEN_MIN ? 2 : 0;
        if (word <= stop - at + affix_max && !is_zeros_in_base64(text, at, stop)) {
            struct region region = {.start = at, .end = stop};
            classify_hex(result, &region);
            return region;
        }
        at = stop;
    }
    return (struct region){.start = end, .end = end};
}

static size_t add_hex(struct classification *result, struct region region, size_t limit)
{
    size_t digits = region.end - region.start;
    size_t more = region.suspicion != SUSPICION_NONE ? join_lines(result, &region, limit) : 0;
    if (more) {
        region.size = (digits + more) / 2;
        region.suspicion = SUSPICION_SURE;
    }
    classification_add(result, region);
    return region.end;
}

/* Returns where it stopped, which is past the token's end if further lines continue it. */
static size_t read_token(struct classification *result, size_t start, size_t end, size_t limit)
{
    size_t hash = start + hash_prefix_len(bytes_part(result->text, start, end));
    if (hash > start && is_labelled_token(result, hash, end - hash)) {
        classification_add(result, (struct region){start, end, .suspicion = SUSPICION_NONE});
        return end;
    }
    while (start < end) {
        struct region hex = find_hex(result, start, end);
        if (hex.start == end)
            return find_random_words(result, start, end, limit);
        find_random_words(result, start, hex.start, hex.start);
        start = add_hex(result, hex, limit);
    }
    return start;
}

void find_tokens(struct classification *result, size_t start, size_t end)
{
    struct byte_view text = result->text;
    for (size_t at = start; (at = bytes_find(text, at, end, TOKEN_MIN, base64_lanes)) < end;) {
        size_t stop = bytes_skip(text, at, end, base64_lanes);
        result->examined += (stop - at) / 4;
        if (!is_ordinary(text, at, stop)) {
            result->examined += MIN(stop - at, TOKEN_LONG);
            stop = read_token(result, at, stop, end);
        }
        at = stop;
    }
}
