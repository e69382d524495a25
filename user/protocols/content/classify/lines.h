/* Follows base64 or hex that is wrapped in lines. */
#pragma once

#include "protocols/content/classify/classify.h"

/* Whether encoders wrap their lines at this many digits by default. */
static inline bool is_usual_width(size_t digits)
{
    return digits == 60 || digits == 64 || digits == 70 || digits == 72 || digits == 76;
}

/*
 * Extends a region over the lines that continue it, up to position end. Returns how many digits
 * those lines have.
 */
size_t join_lines(struct classification *result, struct region *region, size_t end);
