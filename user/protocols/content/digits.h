/* Decodes base64 and hex, whose digits may be escaped and wrapped in lines. */
#pragma once

#include "protocols/content/bytes.h"

enum encoding {
    ENCODING_NONE,
    ENCODING_BASE64, /* either alphabet */
    ENCODING_HEX,
};

#define NO_DIGIT 0xff

/* For each encoding, the value of each character, or NO_DIGIT. digits_init() fills it. */
extern uint8_t digit_values[3][256];

struct digit_decoder {
    enum encoding encoding;
    uint32_t bits;
    int bit_count;
    size_t column; /* how many digits this line has had */
    bool indented; /* a line has ended, so blanks may come before the next digit */
};

enum decoder_stop {
    STOP_FULL,     /* the output */
    STOP_CUT,      /* the input is used up, but for a part of an escape */
    STOP_LINE_END, /* the line break was consumed. Call decoder_next_line() to go on. */
    STOP_END,      /* the next character belongs to no such encoding */
};

void digits_init(void);

static inline unsigned digit_bits(enum encoding encoding)
{
    return encoding == ENCODING_HEX ? 4 : 6;
}

/* *len is the room at out, and becomes the number of bytes written. */
enum decoder_stop decoder_run(struct digit_decoder *decoder, struct byte_view *in, uint8_t *out,
                              size_t *len);
void decoder_next_line(struct digit_decoder *decoder);
/* Decodes the front of a text, across lines. It never stops at STOP_LINE_END. */
enum decoder_stop digits_decode(struct digit_decoder decoder, struct byte_view text, uint8_t *out,
                                size_t *len);
size_t digits_count(enum encoding encoding, struct byte_view text);
