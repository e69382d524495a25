#include "protocols/content/detect.h"

#include "protocols/content/encoded_magic.h"
#include "protocols/content/zlib_probe.h"

#define STRIDE 1024 /* raw and encoded starts are looked for in turn, this far ahead */
#define RUN_MIN 16  /* characters: a shorter run of base64 or hex holds no wrapper */
#define HEAD_MAX 64 /* how far into a run encoded text may start, after a path or a name */
#define TEXT_MIN 16 /* decoded bytes that must be text */
#define MAGIC_LEN 2
#define PEEK_MAX 2048 /* characters, with their escapes and line breaks */

struct wrapper_detector {
    const struct layer_reader *reader;
    struct byte_view text;
    bool is_whole;
};

static inline lanes magic_lanes(const uint8_t *at)
{
    lanes first = lanes_at(at), second = lanes_at(at + 1);
    /*
     * zlib's two bytes are a multiple of 31. As 32 is 1 modulo 31, so is this sum of their parts.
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
static const struct wrapper_format *format_by_magic(const uint8_t *head)
{
    for (size_t i = 0; i < ARRAY_SIZE(magic_numbers); i++) {
        if (!memcmp(head, magic_numbers[i].bytes, MAGIC_LEN))
            return magic_numbers[i].format;
    }
    return is_zlib_header(head[0], head[1]) ? &zlib_format : NULL;
}

static bool may_be_magic(struct byte_view head)
{
    return head.len < MAGIC_LEN || format_by_magic(head.data);
}

/*
 * Tests whether head is the start of a wrapper. encoding is the format of the run that head was
 * decoded from, or NULL.
 */
static struct wrapper_start recognise(const struct wrapper_detector *detector,
                                      struct byte_view head, bool is_whole,
                                      const struct wrapper_format *encoding)
{
    struct wrapper_start found = {.answer = RECOGNISED_UNSURE};
    if (head.len >= MAGIC_LEN) {
        found.format = format_by_magic(head.data);
        if (found.format == &zlib_format)
            found.answer = probe_zlib(detector->reader, head, encoding);
        else
            found.answer = found.format ? found.format->recognise(head) : RECOGNISED_NO;
    }
    if (is_whole && found.answer != RECOGNISED_YES)
        found.answer = RECOGNISED_NO;
    if (found.answer == RECOGNISED_NO && found.format == &zlib_format)
        detector->reader->shared->previewed = 0;
    return found;
}

/* Decodes up to len bytes from a position. *is_whole says whether waiting would bring no more. */
static struct byte_view peek(const struct wrapper_detector *detector, size_t at,
                             const struct wrapper_format *format, uint8_t *out, size_t len,
                             bool *is_whole)
{
    struct byte_view text = bytes_part(detector->text, at, MIN(detector->text.len, at + PEEK_MAX));
    enum decoder_stop stop = digits_decode(decoder_for(format), text, out, &len);
    *is_whole = stop != STOP_CUT || detector->is_whole || text.len == PEEK_MAX;
    return (struct byte_view){out, len};
}

/* NULs may follow the first character, as they follow the name in a tar header. */
static bool is_all_text(struct byte_view bytes)
{
    for (size_t i = 0; i < bytes.len; i++) {
        if (!is_text(bytes.data[i]) && (bytes.data[i] || !i))
            return false;
    }
    return true;
}

/*
 * Whether the run at a position decodes to the start of a wrapper or, if text_counts is set, to
 * text.
 */
static enum recognition examine_as(const struct wrapper_detector *detector, size_t at,
                                   const struct wrapper_format *format, bool text_counts)
{
    uint8_t bytes[PROBE_INPUT];
    bool is_whole;
    struct byte_view head = peek(detector, at, format, bytes, 3, &is_whole);
    text_counts &= is_all_text(head);
    enum recognition answer = RECOGNISED_NO;
    if (may_be_magic(head)) {
        head = peek(detector, at, format, bytes, sizeof(bytes), &is_whole);
        answer = recognise(detector, head, is_whole, format).answer;
    }
    if (answer == RECOGNISED_NO && text_counts) {
        explicit_bzero(bytes, head.len);
        head = peek(detector, at, format, bytes, TEXT_MIN, &is_whole);
        if (is_all_text(head))
            answer = head.len == TEXT_MIN ? RECOGNISED_YES
                     : is_whole           ? RECOGNISED_NO
                                          : RECOGNISED_UNSURE;
    }
    explicit_bzero(bytes, MAX(head.len, 3));
    return answer;
}

/*
 * Tries each alignment that has a bit set. Text counts only in the alignments that start at a
 * character's first bit.
 */
static struct wrapper_start examine(const struct wrapper_detector *detector, size_t at,
                                    unsigned alignments, bool text_counts)
{
    struct wrapper_start found = {at, RECOGNISED_NO, NULL};
    for (unsigned s = 0; s < ALIGNMENTS && !found.answer; s++) {
        if (!(alignments >> s & 1))
            continue;
        if (detector->reader->depth)
            meter_work(&detector->reader->shared->meter, WORK_PER_STEP / 10);
        found.format = alignment_formats[s];
        found.answer =
            examine_as(detector, at, alignment_formats[s], text_counts && s <= ALIGNMENT_BASE64);
    }
    return found;
}

/* Whether a word starts at a position: after punctuation, or after an escape such as \n or %22. */
static bool starts_word(struct byte_view text, size_t at)
{
    return !at || !is_alnum(text.data[at - 1]) || (at >= 2 && text.data[at - 2] == '\\') ||
           (at >= 3 && text.data[at - 3] == '%');
}

/* The first position before end at which a word starts. Else none. */
static size_t next_word(struct byte_view text, size_t at, size_t end, size_t none)
{
    while (at < end && !starts_word(text, at))
        at++;
    return at < end ? at : none;
}

/*
 * The alignments in which four characters decode to text, or to the start of a zlib stream. Most
 * words have none.
 */
static unsigned text_alignments(const uint8_t *at)
{
    const uint8_t *base64 = digit_values[ENCODING_BASE64], *hex = digit_values[ENCODING_HEX];
    unsigned a = base64[at[0]], b = base64[at[1]], c = base64[at[2]], d = base64[at[3]];
    if ((a | b | c | d) == NO_DIGIT)
        return a != NO_DIGIT && memchr(at, '%', 4) ? 1 << ALIGNMENT_BASE64 : 0;
    unsigned group = a << 18 | b << 12 | c << 6 | d;
    bool as_base64 =
        is_zlib_header(group >> 16, group >> 8) ||
        (!(group & 0x808080) && is_text(group >> 16) && is_text(group >> 8) && is_text(group));
    bool as_hex = (hex[at[0]] < 8) & ((hex[at[1]] | hex[at[2]] | hex[at[3]]) != NO_DIGIT);
    return as_base64 << ALIGNMENT_BASE64 | as_hex << ALIGNMENT_HEX;
}

/* Searches the positions of a run that have at least RUN_MIN of its characters from them on. */
static struct wrapper_start search_run(const struct wrapper_detector *detector, size_t at,
                                       size_t end)
{
    struct byte_view text = detector->text;
    size_t start = at;
    while (start && at - start < HEAD_MAX && is_run_char(text.data[start - 1]))
        start--;

    struct wrapper_start found = {end, RECOGNISED_NO, NULL};
    size_t head_end = MIN(end, start + HEAD_MAX), magic = encoded_magic_find(text, at, end);
    size_t word = next_word(text, at, head_end, end);
    while (!found.answer && (at = MIN(word, magic)) < end) {
        unsigned alignments = at == word ? text_alignments(text.data + at) : 0;
        if (alignments || at == magic || text.data[at] == '%')
            found = examine(detector, at, alignments | encoded_magic_at(text, at), alignments);
        word = at == word ? next_word(text, at + 1, head_end, end) : word;
        magic = at == magic ? encoded_magic_find(text, at + 1, end) : magic;
    }
    return found;
}

static struct wrapper_start search_encoded(const struct wrapper_detector *detector, size_t at,
                                           size_t end)
{
    struct byte_view text = detector->text;
    while ((at = bytes_find(text, at, end, RUN_MIN, run_lanes)) < end) {
        size_t stop = bytes_skip(text, at, MIN(text.len, end + RUN_MIN - 1), run_lanes);
        struct wrapper_start found = search_run(detector, at, stop - (RUN_MIN - 1));
        if (found.answer)
            return found;
        at = stop;
    }
    return (struct wrapper_start){end, RECOGNISED_NO, NULL};
}

/* The first position that cannot be decided until more bytes have come. */
static size_t find_horizon(struct byte_view text, size_t at)
{
    size_t horizon = text.len;
    while (horizon > at && text.len - horizon < RUN_MIN - 1 && is_run_char(text.data[horizon - 1]))
        horizon--;
    return horizon == text.len && horizon > at ? horizon - 1 : horizon;
}

struct wrapper_start detect_wrapper(const struct layer_reader *reader, struct byte_view text,
                                    size_t at, bool is_whole)
{
    struct wrapper_detector detector = {reader, text, is_whole};
    struct meter *meter = &reader->shared->meter;
    size_t horizon = is_whole ? text.len : find_horizon(text, at);
    while (at < horizon && !meter->exhausted) {
        size_t end = MIN(horizon, at + STRIDE);
        size_t raw = bytes_find(text, at, end, 1, magic_lanes);
        struct wrapper_start found = search_encoded(&detector, at, MIN(raw + 1, end));
        if (!found.answer && raw < end) {
            if (reader->depth)
                meter_work(meter, WORK_PER_STEP / 10);
            found = recognise(&detector, bytes_part(text, raw, text.len), is_whole, NULL);
            found.at = raw;
        }
        if (found.answer)
            return found;
        at = MIN(raw + 1, end);
    }
    return (struct wrapper_start){horizon, horizon < text.len ? RECOGNISED_UNSURE : RECOGNISED_NO,
                                  NULL};
}
