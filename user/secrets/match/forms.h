/* The forms in which a value may leave: the encodings that the pre-filter must know beforehand. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * A form holds only the bytes that the value alone decides. If it is much longer than the value,
 * one run of grams in every period is enough to meet any MATCH_LEN characters of the value.
 */
typedef void form_handler(const char *form, size_t len, size_t period, void *context);

enum form_set {
    FORMS_COMMONEST, /* of only the start of the value */
    FORMS_UNMIXED,   /* in one encoding at most */
    FORMS_ALL,
};

void forms_each(const char *value, size_t len, enum form_set set, form_handler *handler,
                void *context);
