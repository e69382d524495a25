/* Looks for a blob in bytes or in a file, in each of the forms that it had on its way out. */
#pragma once

#include "base/buffer.h"
#include "protocols/content.h"

#define BLOB_FORMS_MAX 12

/* The blob as it stood, what it decodes to, and the bytes that it was unpacked from. */
struct blob_forms {
    struct content_layer items[BLOB_FORMS_MAX];
    size_t count;
    struct buffer shifted;
};

struct blob_match {
    bool found;
    size_t differing; /* bytes of the form that was found which the input does not have */
    size_t beyond;    /* those of them that lie past the input's end */
};

struct blob_forms blob_forms_of(const struct blob *blob);
void blob_forms_free(struct blob_forms *forms);
struct blob_match blob_find_in_bytes(const struct blob_forms *forms, const char *data, size_t len);
/*
 * Starts at *offset, where it leaves the place of a match, and goes round. Takes the bytes that it
 * searched in vain from *allowance, and gives up when that is 0.
 */
struct blob_match blob_find_in_file(const struct blob_forms *forms, int fd, uint64_t *offset,
                                    size_t *allowance);
