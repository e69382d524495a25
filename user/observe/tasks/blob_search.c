#include "observe/tasks/blob_search.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "observe/tasks/inputs.h"

#define BLOCK ((size_t)32 << 10)
/* A run's edge may take in a few characters of what stood beside it. */
#define EDGE 4

static void add_form(struct blob_forms *forms, const char *data, size_t len)
{
    if (data && len >= INPUT_SAMPLE && forms->count < BLOB_FORMS_MAX)
        forms->items[forms->count++] = (struct content_layer){.data = data, .len = len};
}

/* Random base64 does not show where its groups begin. A wrong guess shifts all of its bits. */
static void add_shifted_forms(struct blob_forms *forms, const uint8_t *decoded, size_t len)
{
    char *shifted = buffer_extend(&forms->shifted, 3 * len);
    for (unsigned bits = 2; bits < 8; bits += 2, shifted += len) {
        for (size_t i = 0; i + 1 < len; i++)
            shifted[i] = (char)(decoded[i] << bits | decoded[i + 1] >> (8 - bits));
        add_form(forms, shifted, len - 1);
    }
}

void blob_forms_free(struct blob_forms *forms)
{
    buffer_free(&forms->shifted);
}

struct blob_forms blob_forms_of(const struct blob *blob)
{
    struct blob_forms forms = {0};
    add_form(&forms, blob->decoded, blob->decoded_len);
    for (const struct content_layer *layer = blob->layer; layer; layer = layer->outer)
        add_form(&forms, layer->data, layer->len);
    if (blob->decoded_len > INPUT_SAMPLE)
        add_shifted_forms(&forms, (const uint8_t *)blob->decoded, blob->decoded_len);
    return forms;
}

/* Sets *start to where the form would begin in data, which may be before the data does. */
static bool locate(const struct content_layer *form, const char *data, size_t len, ssize_t *start)
{
    size_t last = form->len - INPUT_SAMPLE, samples[] = {last / 2, MIN(EDGE, last)};
    for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
        const char *found = memmem(data, len, form->data + samples[i], INPUT_SAMPLE);
        if (found) {
            *start = found - data - (ssize_t)samples[i];
            return true;
        }
    }
    return false;
}

static struct blob_match compare(const struct content_layer *form, const char *data, size_t len,
                                 ssize_t start)
{
    size_t before = start < 0 ? -start : 0, at = start + before;
    size_t common = MIN(form->len - before, len - MIN(at, len));
    struct blob_match match = {true, form->len - common, form->len - before - common};
    if (memcmp(form->data + before, data + at, common) != 0) {
        for (size_t i = 0; i < common; i++)
            match.differing += form->data[before + i] != data[at + i];
    }
    return match;
}

static bool is_better(struct blob_match match, struct blob_match best)
{
    return !best.found || match.differing < best.differing;
}

struct blob_match blob_find_in_bytes(const struct blob_forms *forms, const char *data, size_t len)
{
    struct blob_match best = {0};
    for (size_t i = 0; i < forms->count; i++) {
        ssize_t start;
        if (!locate(&forms->items[i], data, len, &start))
            continue;
        struct blob_match match = compare(&forms->items[i], data, len, start);
        best = is_better(match, best) ? match : best;
    }
    return best;
}

static struct blob_match compare_with_file(const struct content_layer *form, int fd, off_t start)
{
    _cleanup_(buffer_free) struct buffer part = {0};
    ssize_t len = pread(fd, buffer_extend(&part, form->len), form->len, MAX(start, 0));
    return compare(form, part.data, MAX(len, 0), MIN(start, 0));
}

static struct blob_match find_in_block(const struct blob_forms *forms, int fd, const char *block,
                                       size_t len, uint64_t *offset)
{
    struct blob_match best = {0};
    off_t block_start = (off_t)*offset;
    for (size_t i = 0; i < forms->count && !(best.found && !best.differing); i++) {
        ssize_t start;
        if (!locate(&forms->items[i], block, len, &start))
            continue;
        struct blob_match match = compare_with_file(&forms->items[i], fd, block_start + start);
        if (is_better(match, best)) {
            best = match;
            *offset = MAX(block_start + start, 0);
        }
    }
    return best;
}

struct blob_match blob_find_in_file(const struct blob_forms *forms, int fd, uint64_t *offset,
                                    size_t *allowance)
{
    _cleanup_(buffer_free) struct buffer block = {0};
    buffer_extend(&block, BLOCK);
    bool wrapped = false;
    for (uint64_t at = *offset; *allowance && !(wrapped && at >= *offset);) {
        ssize_t len = MAX(pread(fd, block.data, BLOCK, (off_t)at), 0);
        uint64_t found_at = at;
        struct blob_match match = find_in_block(forms, fd, block.data, len, &found_at);
        if (match.found) {
            *offset = found_at;
            return match;
        }
        *allowance -= MIN(*allowance, (size_t)len * forms->count);
        if (len < (ssize_t)BLOCK && wrapped)
            break;
        wrapped |= len < (ssize_t)BLOCK;
        at = len < (ssize_t)BLOCK ? 0 : at + BLOCK - INPUT_SAMPLE;
    }
    return (struct blob_match){0};
}
