/* Finds where an undeclared wrapper starts, in raw bytes or inside base64 or hex. */
#pragma once

#include "protocols/content/reader.h"

/* How many bytes before the first position must still be there, if the stream had them. */
#define SEARCH_LOOKBACK 72

struct wrapper_start {
    size_t at;
    /*
     * After RECOGNISED_NO, at is the end of the text. If the answer is unsure or likely, the search
     * resumes there.
     */
    enum recognition answer;
    const struct wrapper_format *format;
};

/* Searches a reader's text from a position on. If the text is whole, the answer is yes or no. */
struct wrapper_start detect_wrapper(const struct layer_reader *reader, struct byte_view text,
                                    size_t at, bool is_whole);
