/* A run of base64 or hex that holds a container, or text in which one may come. */
#include "protocols/content/classify/lines.h"
#include "protocols/content/formats/formats.h"
#include "protocols/content/reader.h"

#define CHUNK 4096
#define FIRST_DIGITS 20 /* the search has read these, across lines */

struct run {
    struct decoder decoder;
    size_t last_width;
    size_t digits; /* on the lines that have ended */
    uint8_t bytes[CHUNK];
};

/* Whether the next line continues the run. If it does unnoticed, it is classified on its own. */
static bool goes_on(const struct container *container, const struct run *run)
{
    size_t width = run->decoder.column;
    return run->digits < FIRST_DIGITS || reader_is_unpacking(container->inner) ||
           width == run->last_width || is_usual_width(width);
}

static enum progress run_encoded(struct container *container)
{
    struct run *run = container->state;
    if (!run->decoder.encoding)
        run->decoder = decoder_for(container->format);
    for (;;) {
        struct span bytes = {run->bytes, sizeof(run->bytes)};
        enum decoder_stop stop = decoder_run(&run->decoder, &container->in, run->bytes, &bytes.len);
        if (!container_count(container) || !meter_work(&container->reading->meter, 50))
            return PROGRESS_LIMIT;
        container->has_output |= bytes.len;
        if (bytes.len)
            container_show(container, bytes);
        container_pass(container, bytes);

        run->digits += stop == STOP_LINE_END ? run->decoder.column : 0;
        if (stop == STOP_CUT)
            return PROGRESS_MORE;
        if (stop == STOP_END || (stop == STOP_LINE_END && !goes_on(container, run)))
            return PROGRESS_END;
        if (stop == STOP_LINE_END) {
            run->last_width = run->decoder.column;
            decoder_next_line(&run->decoder);
        }
    }
}

const struct format base64_formats[3] = {
    {"base64", sizeof(struct run), run_encoded, .encoding = ENCODING_BASE64, .skipped_bits = 0},
    {"base64", sizeof(struct run), run_encoded, .encoding = ENCODING_BASE64, .skipped_bits = 2},
    {"base64", sizeof(struct run), run_encoded, .encoding = ENCODING_BASE64, .skipped_bits = 4},
};
const struct format hex_format = {"hex", sizeof(struct run), run_encoded, .encoding = ENCODING_HEX,
                                  .skipped_bits = 0};
