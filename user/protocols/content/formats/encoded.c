/* A run of base64 or hex that holds a wrapper, or text in which one may come. */
#include "protocols/content/classify/lines.h"
#include "protocols/content/formats/formats.h"
#include "protocols/content/reader.h"

#define CHUNK 4096
#define FIRST_DIGITS 20 /* detect_wrapper() has checked these, across lines */

struct encoded_run {
    struct digit_decoder decoder;
    size_t last_width;
    size_t digits; /* on the lines that have ended */
    uint8_t bytes[CHUNK];
};

/*
 * Whether the next line continues the run. If this wrongly says no, that line is still classified
 * on its own.
 */
static bool continues_on_next_line(const struct wrapper *wrapper, const struct encoded_run *run)
{
    size_t width = run->decoder.column;
    return run->digits < FIRST_DIGITS || reader_is_unpacking(wrapper->inner) ||
           width == run->last_width || is_usual_width(width);
}

static enum unpack_status run_encoded(struct wrapper *wrapper)
{
    struct encoded_run *run = wrapper->state;
    if (!run->decoder.encoding)
        run->decoder = decoder_for(wrapper->format);
    for (;;) {
        struct byte_view bytes = {run->bytes, sizeof(run->bytes)};
        enum decoder_stop stop = decoder_run(&run->decoder, &wrapper->in, run->bytes, &bytes.len);
        if (!wrapper_count(wrapper) || !meter_work(&wrapper->shared->meter, 50))
            return UNPACK_LIMIT;
        wrapper->has_output |= bytes.len;
        if (bytes.len)
            wrapper_show(wrapper, bytes);
        wrapper_pass(wrapper, bytes);

        run->digits += stop == STOP_LINE_END ? run->decoder.column : 0;
        if (stop == STOP_CUT)
            return UNPACK_MORE;
        if (stop == STOP_END || (stop == STOP_LINE_END && !continues_on_next_line(wrapper, run)))
            return UNPACK_END;
        if (stop == STOP_LINE_END) {
            run->last_width = run->decoder.column;
            decoder_next_line(&run->decoder);
        }
    }
}

const struct wrapper_format base64_formats[3] = {
    {"base64", sizeof(struct encoded_run), run_encoded, .encoding = ENCODING_BASE64,
     .skipped_bits = 0},
    {"base64", sizeof(struct encoded_run), run_encoded, .encoding = ENCODING_BASE64,
     .skipped_bits = 2},
    {"base64", sizeof(struct encoded_run), run_encoded, .encoding = ENCODING_BASE64,
     .skipped_bits = 4},
};
const struct wrapper_format hex_format = {"hex", sizeof(struct encoded_run), run_encoded,
                                          .encoding = ENCODING_HEX, .skipped_bits = 0};
