#include "protocols/content/classify/lines.h"

#include "protocols/content/classify/hashes.h"
#include "protocols/content/classify/model.h"

#define WIDTH_MIN 24
#define INDENT_MAX 32

/* Whether a line's digits are all that it holds, unlike the name in NAME=value. */
static bool ends_line(struct byte_view text, size_t at)
{
    while (at < text.len && text.data[at] == '=')
        at++;
    return at == text.len || !is_text(text.data[at]) || is_one_of(text.data[at], "\r\n\"'&<");
}

/* The digits on the line after the one that ends at a position. Empty if there are none. */
static struct weighted_range next_line(struct byte_view text, size_t at, size_t end,
                                       enum encoding encoding)
{
    at += at < end && text.data[at] == '\r';
    if (at == end || text.data[at] != '\n')
        return (struct weighted_range){0};
    size_t limit = MIN(end, at + INDENT_MAX);
    for (at++; at < limit && (text.data[at] == ' ' || text.data[at] == '\t');)
        at++;
    size_t stop = encoding == ENCODING_HEX ? bytes_skip(text, at, end, hex_lanes)
                                           : bytes_skip(text, at, end, base64_lanes);
    return (struct weighted_range){at, ends_line(text, stop) ? stop : at, 0};
}

static size_t len_of(struct weighted_range line)
{
    return line.end - line.start;
}

/* Whether a short line is the last of the run, and not the next thing in the text. */
static bool is_last_line(struct byte_view text, struct weighted_range line, enum encoding encoding,
                         bool is_wrapped)
{
    if (line.end < text.len && text.data[line.end] == '=')
        return true;
    return is_wrapped &&
           (encoding == ENCODING_HEX || model_weigh(text, line.start, line.end) > BITS(-8));
}

size_t join_lines(struct classification *result, struct region *region, size_t end)
{
    struct byte_view text = result->text;
    size_t first = region->end - region->start, digits = 0, stop = region->end;
    struct weighted_range line = next_line(text, stop, end, region->encoding);
    /* The first line is the shorter one if something else stands before it. */
    size_t width = is_usual_width(len_of(line)) ? MAX(first, len_of(line)) : first;
    if (width < WIDTH_MIN || region->start < result->hashes_until)
        return 0;
    for (; len_of(line) == width; line = next_line(text, stop, end, region->encoding)) {
        digits += width;
        stop = line.end;
    }

    bool has_last = len_of(line) && len_of(line) < width &&
                    is_last_line(text, line, region->encoding, digits || is_usual_width(width));
    /*
     * A list of hashes also has lines of one width. Only a shorter last line shows that this is
     * wrapped data instead.
     */
    if (region->encoding == ENCODING_HEX && is_hex_hash_len(width) &&
        (!has_last || width < 64 || (result->open && line.end == text.len))) {
        result->hashes_until = stop;
        return 0;
    }
    region->end = has_last ? line.end : stop;
    return has_last ? digits + len_of(line) : digits;
}
