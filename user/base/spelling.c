#include "base/spelling.h"

#include <ctype.h>

#define MAX_WORD 64

/* The Levenshtein distance between the starts of two words, ignoring letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_len = strnlen(a, MAX_WORD), b_len = strnlen(b, MAX_WORD), row[MAX_WORD + 1];
    for (size_t j = 0; j <= b_len; j++)
        row[j] = j;

    for (size_t i = 0; i < a_len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_len; j++) {
            bool differ = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]);
            size_t cost = MIN(diagonal + differ, MIN(row[j], row[j + 1]) + 1);
            diagonal = row[j + 1];
            row[j + 1] = cost;
        }
    }
    return row[b_len];
}

const char *spelling_nearest(const char *word, const struct strings *choices, size_t *distance)
{
    const char *nearest = NULL;
    *distance = SIZE_MAX;
    array_each(choice, choices) {
        bool overlaps = MIN(strlen(word), strlen(*choice)) > 2 &&
                        (strcasestr(*choice, word) || strcasestr(word, *choice));
        size_t own = edit_distance(word, *choice);
        if (overlaps)
            own = MIN(own, 2);
        if (own < *distance) {
            *distance = own;
            nearest = *choice;
        }
    }
    return nearest;
}
