#include "protocols/content/digits.h"

#include <ctype.h>

#include "protocols/content/escape.h"

uint8_t digit_values[3][256];

void digits_init(void)
{
    static const uint8_t base64[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    static const uint8_t hex[] = "0123456789abcdef";
    memset(digit_values, NO_DIGIT, sizeof(digit_values));
    for (int i = 0; i < 64; i++)
        digit_values[ENCODING_BASE64][base64[i]] = i;
    digit_values[ENCODING_BASE64]['-'] = 62;
    digit_values[ENCODING_BASE64]['_'] = 63;
    for (int i = 0; i < 16; i++)
        digit_values[ENCODING_HEX][hex[i]] = digit_values[ENCODING_HEX][toupper(hex[i])] = i;
}

/* The fast path: takes digits four at a time, up to the first character that is none. */
static _always_inline_ size_t decode_groups(enum encoding encoding, struct byte_view *in,
                                            uint8_t *out, size_t room)
{
    const uint8_t *values = digit_values[encoding], *at = in->data;
    unsigned bits = digit_bits(encoding), bytes = bits / 2;
    size_t groups = MIN(in->len / 4, room / bytes), done = 0;
    for (; done < groups; done++, at += 4, out += bytes) {
        uint32_t a = values[at[0]], b = values[at[1]], c = values[at[2]], d = values[at[3]];
        if ((a | b | c | d) == NO_DIGIT)
            break;
        uint32_t group = a << 3 * bits | b << 2 * bits | c << bits | d;
        for (unsigned i = 0; i < bytes; i++)
            out[i] = group >> 8 * (bytes - 1 - i);
    }
    bytes_take(in, 4 * done);
    return bytes * done;
}

static size_t take_groups(struct digit_decoder *decoder, struct byte_view *in, uint8_t *out,
                          size_t room)
{
    size_t before = in->len;
    size_t len = decoder->encoding == ENCODING_HEX ? decode_groups(ENCODING_HEX, in, out, room)
                                                   : decode_groups(ENCODING_BASE64, in, out, room);
    decoder->column += before - in->len;
    return len;
}

/* Takes one character or escape. STOP_FULL means that decoding can go on. */
static enum decoder_stop take_one(struct digit_decoder *decoder, struct byte_view *in)
{
    uint32_t c = in->data[0];
    size_t len = c == '%' || c == '\\' ? escape_read(*in, &c) : 1;
    if (len == ESCAPE_CUT)
        return STOP_CUT;
    if (!len || c > 0x7f)
        return STOP_END;

    uint8_t value = digit_values[decoder->encoding][c];
    bool at_start = !decoder->column;
    if (value != NO_DIGIT) {
        decoder->bits = decoder->bits << digit_bits(decoder->encoding) | value;
        decoder->bit_count += digit_bits(decoder->encoding);
        decoder->column++;
    } else if (at_start ? !decoder->indented || (c != ' ' && c != '\t') : c != '\r' && c != '\n') {
        return STOP_END;
    }
    bytes_take(in, len);
    return c == '\n' ? STOP_LINE_END : STOP_FULL;
}

enum decoder_stop decoder_run(struct digit_decoder *decoder, struct byte_view *in, uint8_t *out,
                              size_t *len)
{
    enum decoder_stop stop = STOP_FULL;
    size_t written = 0;
    while (stop == STOP_FULL) {
        if (!decoder->bit_count)
            written += take_groups(decoder, in, out + written, *len - written);
        if (written == *len)
            break;
        stop = in->len ? take_one(decoder, in) : STOP_CUT;
        if (decoder->bit_count >= 8) {
            decoder->bit_count -= 8;
            out[written++] = decoder->bits >> decoder->bit_count;
        }
    }
    *len = written;
    return stop;
}

void decoder_next_line(struct digit_decoder *decoder)
{
    decoder->column = 0;
    decoder->indented = true;
}

enum decoder_stop digits_decode(struct digit_decoder decoder, struct byte_view text, uint8_t *out,
                                size_t *len)
{
    for (size_t written = 0;; decoder_next_line(&decoder)) {
        size_t part = *len - written;
        enum decoder_stop stop = decoder_run(&decoder, &text, out + written, &part);
        written += part;
        if (stop != STOP_LINE_END) {
            *len = written;
            return stop;
        }
    }
}

size_t digits_count(enum encoding encoding, struct byte_view text)
{
    return encoding == ENCODING_HEX ? bytes_count(text, 0, text.len, hex_lanes)
                                    : bytes_count(text, 0, text.len, base64_lanes);
}
