/*
 * Tells a zlib stream from random data by inflating its start. The header alone is not enough:
 * random data has one in every 2 KiB.
 */
#pragma once

#include "protocols/content/reader.h"

/* The answer is yes or no once there are this many bytes. */
#define PROBE_INPUT 192

/*
 * Inflates the first bytes. While the answer is in doubt, what they inflate to goes to the handler,
 * since they may be sent before more come. encoding is that of the run they came from, if any.
 */
enum recognition probe_zlib(const struct layer_reader *reader, struct byte_view head,
                            const struct wrapper_format *encoding);
