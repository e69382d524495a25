#include "observe/connections/byte_list.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>

/* Two random bytes differ by 85 on average, and two percentages by 34 at most. */
#define RANDOM_STEP_MIN 55

bool byte_list_decode(struct buffer *out, const char *text, size_t len)
{
    for (size_t at = 0; at < len; at++) {
        size_t start = at;
        unsigned number = 0;
        for (; at < len && isdigit((unsigned char)text[at]) && number <= UINT8_MAX; at++)
            number = number * 10 + (text[at] - '0');
        if (number > UINT8_MAX || (at < len && isalpha((unsigned char)text[at])))
            return false;
        if (at > start)
            buffer_add_char(out, (char)(start && text[start - 1] == '-' ? -number : number));
    }
    return out->len > 0;
}

bool byte_list_is_random(const struct buffer *bytes)
{
    size_t steps = 0;
    for (size_t i = 1; i < bytes->len; i++)
        steps += abs((uint8_t)bytes->data[i] - (uint8_t)bytes->data[i - 1]);
    return steps >= RANDOM_STEP_MIN * bytes->len;
}
