#include "observe/common/fingerprints.h"

void fingerprints_add(struct fingerprints *list, fingerprint_t fingerprint)
{
    *array_push(list) = fingerprint;
}

void fingerprints_add_all(struct fingerprints *list, const struct fingerprints *more)
{
    array_each(fingerprint, more)
        fingerprints_add(list, *fingerprint);
}

bool fingerprints_have(const struct fingerprints *list, fingerprint_t fingerprint)
{
    array_each(item, list) {
        if (*item == fingerprint)
            return true;
    }
    return false;
}

static int in_order(const void *left, const void *right)
{
    fingerprint_t a = *(const fingerprint_t *)left, b = *(const fingerprint_t *)right;
    return (a > b) - (a < b);
}

void fingerprints_tidy(struct fingerprints *list)
{
    if (list->count < 2)
        return;
    qsort(list->items, list->count, sizeof(fingerprint_t), in_order);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++) {
        if (list->items[i] != list->items[kept - 1])
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

void fingerprints_free(struct fingerprints *list)
{
    array_free(list);
}
