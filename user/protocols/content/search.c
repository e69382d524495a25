#include "protocols/content/search.h"

#include "protocols/content/prefixes.h"
#include "protocols/content/trial.h"

#define STRIDE 1024 /* raw and encoded starts are looked for in turn, this far ahead */
#define RUN_MIN 16  /* characters: a shorter run of base64 or hex holds no container */
#define HEAD_MAX 64 /* how far into a run encoded text may start, after a path or a name */
#define TEXT_MIN 16 /* decoded bytes that must be text */
#define MAGIC_LEN 2
#define PEEK_MAX 2048 /* characters, with their escapes and line breaks */

struct searcher {
    const struct reader *reader;
    struct span text;
    bool is_whole;
};

static inline lanes magic_lanes(const uint8_t *at)
{
    lanes first = lanes_at(at), second = lanes_at(at + 1);
    /* zlib's two bytes are a multiple of 31. As 32 is 1 modulo 31, so is this sum of their parts.
     */
    lanes sum = (first >> 2) + (second >> 5) + (second & 0x3f);
    lanes found = lanes_are(first & 0x8f, 8) & (lanes_are(sum, 31) | lanes_are(sum, 62));
#pragma GCC unroll 8
    for (size_t i = 0; i < ARRAY_SIZE(magic_numbers); i++) {
        const uint8_t *magic = magic_numbers[i].bytes;
        found |= lanes_are(first, magic[0]) & lanes_are(second, magic[1]);
    }
    return found;
}

/* The characters of encoded data, with those of its escapes and line breaks. */
static inline lanes run_lanes(const uint8_t *at)
{
    lanes bytes = lanes_at(at);
    return base64_lanes(at) | lanes_are(bytes, '%') | lanes_are(bytes, '\\') |
           lanes_are(bytes, '\n') | lanes_are(bytes, '\r');
}

static bool is_run_char(uint8_t c)
{
    return digit_values[ENCODING_BASE64][c] != NO_DIGIT || c == '%' || c == '\\' || c == '\n' ||
           c == '\r';
}

/* The format that could start with the first MAGIC_LEN bytes, or NULL. */
static const struct format *format_by_magic(const uint8_t *head)
{
    for (size_t i = 0; i < ARRAY_SIZE(magic_numbers); i++) {
        if (!memcmp(head, magic_numbers[i].bytes, MAGIC_LEN))
            return magic_numbers[i].format;
    }
    return is_zlib_header(head[0], head[1]) ? &zlib_format : NULL;
}

static bool may_be_magic(struct span head)
{
    return head.len < MAGIC_LEN || format_by_magic(head.data);
}

/* encoding is that of the run that head was decoded from, if any. */
static struct sighting recognise(const struct searcher *searcher, struct span head, bool is_whole,
                                 const struct format *encoding)
{
    struct sighting sighting = {.answer = ANSWER_UNSURE};
    if (head.len >= MAGIC_LEN) {
        sighting.format = format_by_magic(head.data);
        if (sighting.format == &zlib_format)
            sighting.answer = try_zlib(searcher->reader, head, encoding);
        else
            sighting.answer = sighting.format ? sighting.format->recognise(head) : ANSWER_NO;
    }
    if (is_whole && sighting.answer != ANSWER_YES)
        sighting.answer = ANSWER_NO;
    if (sighting.answer == ANSWER_NO && sighting.format == &zlib_format)
        searcher->reader->reading->previewed = 0;
    return sighting;
}

/* Decodes up to len bytes from a position. *is_whole says whether waiting would bring no more. */
static struct span peek(const struct searcher *searcher, size_t at, const struct format *format,
                        uint8_t *out, size_t len, bool *is_whole)
{
    struct span text = span_part(searcher->text, at, MIN(searcher->text.len, at + PEEK_MAX));
    enum decoder_stop stop = digits_decode(decoder_for(format), text, out, &len);
    *is_whole = stop != STOP_CUT || searcher->is_whole || text.len == PEEK_MAX;
    return (struct span){out, len};
}

/* NULs may follow the first character, as they follow the name in a tar header. */
static bool is_all_text(struct span bytes)
{
    for (size_t i = 0; i < bytes.len; i++) {
        if (!is_text(bytes.data[i]) && (bytes.data[i] || !i))
            return false;
    }
    return true;
}

/* Whether a container starts at a position in one encoding, or text if that may. */
static enum answer examine_as(const struct searcher *searcher, size_t at,
                              const struct format *format, bool text_counts)
{
    uint8_t bytes[TRIAL_INPUT];
    bool is_whole;
    struct span head = peek(searcher, at, format, bytes, 3, &is_whole);
    text_counts &= is_all_text(head);
    enum answer answer = ANSWER_NO;
    if (may_be_magic(head)) {
        head = peek(searcher, at, format, bytes, sizeof(bytes), &is_whole);
        answer = recognise(searcher, head, is_whole, format).answer;
    }
    if (answer == ANSWER_NO && text_counts) {
        explicit_bzero(bytes, head.len);
        head = peek(searcher, at, format, bytes, TEXT_MIN, &is_whole);
        if (is_all_text(head))
            answer = head.len == TEXT_MIN ? ANSWER_YES : is_whole ? ANSWER_NO : ANSWER_UNSURE;
    }
    explicit_bzero(bytes, MAX(head.len, 3));
    return answer;
}

/* Tries each spelling that ways has a bit for. Text counts only in those that start a character. */
static struct sighting examine(const struct searcher *searcher, size_t at, unsigned ways,
                               bool text_counts)
{
    struct sighting sighting = {at, ANSWER_NO, NULL};
    for (unsigned s = 0; s < SPELLINGS && !sighting.answer; s++) {
        if (!(ways >> s & 1))
            continue;
        if (searcher->reader->depth)
            meter_work(&searcher->reader->reading->meter, WORK_PER_STEP / 10);
        sighting.format = spellings[s];
        sighting.answer =
            examine_as(searcher, at, spellings[s], text_counts && s <= SPELLING_BASE64);
    }
    return sighting;
}

/* Whether a word starts at a position: after punctuation, or after an escape such as \n or %22. */
static bool starts_word(struct span text, size_t at)
{
    return !at || !is_alnum(text.data[at - 1]) || (at >= 2 && text.data[at - 2] == '\\') ||
           (at >= 3 && text.data[at - 3] == '%');
}

/* The first position before end at which a word starts. Else none. */
static size_t next_word(struct span text, size_t at, size_t end, size_t none)
{
    while (at < end && !starts_word(text, at))
        at++;
    return at < end ? at : none;
}

/* The spellings in which four characters start text, or any zlib stream. Most words have none. */
static unsigned content_ways(const uint8_t *at)
{
    const uint8_t *base64 = digit_values[ENCODING_BASE64], *hex = digit_values[ENCODING_HEX];
    unsigned a = base64[at[0]], b = base64[at[1]], c = base64[at[2]], d = base64[at[3]];
    if ((a | b | c | d) == NO_DIGIT)
        return a != NO_DIGIT && memchr(at, '%', 4) ? 1 << SPELLING_BASE64 : 0;
    unsigned group = a << 18 | b << 12 | c << 6 | d;
    bool as_base64 =
        is_zlib_header(group >> 16, group >> 8) ||
        (!(group & 0x808080) && is_text(group >> 16) && is_text(group >> 8) && is_text(group));
    bool as_hex = (hex[at[0]] < 8) & ((hex[at[1]] | hex[at[2]] | hex[at[3]]) != NO_DIGIT);
    return as_base64 << SPELLING_BASE64 | as_hex << SPELLING_HEX;
}

/* Searches the positions of a run that have at least RUN_MIN of its characters from them on. */
static struct sighting search_run(const struct searcher *searcher, size_t at, size_t end)
{
    struct span text = searcher->text;
    size_t start = at;
    while (start && at - start < HEAD_MAX && is_run_char(text.data[start - 1]))
        start--;

    struct sighting sighting = {end, ANSWER_NO, NULL};
    size_t head_end = MIN(end, start + HEAD_MAX), magic = prefixes_find(text, at, end);
    size_t word = next_word(text, at, head_end, end);
    while (!sighting.answer && (at = MIN(word, magic)) < end) {
        unsigned ways = at == word ? content_ways(text.data + at) : 0;
        if (ways || at == magic || text.data[at] == '%')
            sighting = examine(searcher, at, ways | prefixes_at(text, at), ways);
        word = at == word ? next_word(text, at + 1, head_end, end) : word;
        magic = at == magic ? prefixes_find(text, at + 1, end) : magic;
    }
    return sighting;
}

static struct sighting search_encoded(const struct searcher *searcher, size_t at, size_t end)
{
    struct span text = searcher->text;
    while ((at = span_find(text, at, end, RUN_MIN, run_lanes)) < end) {
        size_t stop = span_skip(text, at, MIN(text.len, end + RUN_MIN - 1), run_lanes);
        struct sighting sighting = search_run(searcher, at, stop - (RUN_MIN - 1));
        if (sighting.answer)
            return sighting;
        at = stop;
    }
    return (struct sighting){end, ANSWER_NO, NULL};
}

/* The first position that cannot be decided until more bytes have come. */
static size_t find_horizon(struct span text, size_t at)
{
    size_t horizon = text.len;
    while (horizon > at && text.len - horizon < RUN_MIN - 1 && is_run_char(text.data[horizon - 1]))
        horizon--;
    return horizon == text.len && horizon > at ? horizon - 1 : horizon;
}

struct sighting search(const struct reader *reader, struct span text, size_t at, bool is_whole)
{
    struct searcher searcher = {reader, text, is_whole};
    struct meter *meter = &reader->reading->meter;
    size_t horizon = is_whole ? text.len : find_horizon(text, at);
    while (at < horizon && !meter->exhausted) {
        size_t end = MIN(horizon, at + STRIDE);
        size_t raw = span_find(text, at, end, 1, magic_lanes);
        struct sighting sighting = search_encoded(&searcher, at, MIN(raw + 1, end));
        if (!sighting.answer && raw < end) {
            if (reader->depth)
                meter_work(meter, WORK_PER_STEP / 10);
            sighting = recognise(&searcher, span_part(text, raw, text.len), is_whole, NULL);
            sighting.at = raw;
        }
        if (sighting.answer)
            return sighting;
        at = MIN(raw + 1, end);
    }
    return (struct sighting){horizon, horizon < text.len ? ANSWER_UNSURE : ANSWER_NO, NULL};
}
