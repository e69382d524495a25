/*
 * Lists the encoded forms of a value. The kernel cannot decode, so the pre-filter must hold each
 * form beforehand.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * A form holds only the bytes that depend on the value alone, and not on the bytes around it. A
 * form that is much longer than the value needs only one run of grams in every period bytes.
 */
typedef void form_handler(const char *form, size_t len, size_t period, void *context);

enum form_set {
    FORMS_COMMONEST, /* of only the start of the value */
    FORMS_UNMIXED,   /* in one encoding at most */
    FORMS_ALL,
};

void forms_each(const char *value, size_t len, enum form_set set, form_handler *handler,
                void *context);
