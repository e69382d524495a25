#include "protocols/http/hpack.h"

#include "base/guarded.h"

/* The server's settings are not seen, so allow the largest table that servers offer. */
#define TABLE_MAX (64 << 10)
/* One byte can stand for a whole table entry, so the limit is on what comes out. */
#define BLOCK_MAX (256 << 10)
#define FIELD_OVERHEAD 32
/*
 * The bound on expansion over many blocks, in bytes out for each byte in. Real clients stay far
 * below it.
 */
#define RATIO_MAX 256
#define EXCESS_MAX (4 * BLOCK_MAX)

/* The table holds credentials, so the library's memory is guarded. */
static void release(void *memory, _unused_ void *context)
{
    guarded_block_free(memory);
}

static void *allocate(size_t size, _unused_ void *context)
{
    return guarded_block_new(size);
}

static void *allocate_array(size_t count, size_t size, _unused_ void *context)
{
    return size && count > SIZE_MAX / size ? NULL : guarded_block_new(count * size);
}

static void *reallocate(void *memory, size_t size, void *context)
{
    void *moved = guarded_block_new(size);
    if (memory)
        memcpy(moved, memory, MIN(size, guarded_block_size(memory)));
    release(memory, context);
    return moved;
}

static bool have_inflater(struct hpack *hpack)
{
    static nghttp2_mem memory = {NULL, allocate, release, allocate_array, reallocate};
    return hpack->inflater ||
           (nghttp2_hd_inflate_new2(&hpack->inflater, &memory) == 0 &&
            nghttp2_hd_inflate_change_table_size(hpack->inflater, TABLE_MAX) == 0);
}

static void keep(struct hpack *hpack, const nghttp2_nv *field)
{
    size_t size = field->namelen + field->valuelen + FIELD_OVERHEAD;
    hpack->undecoded = false;
    if (hpack->block_size + size > BLOCK_MAX || hpack->excess + size > EXCESS_MAX) {
        hpack->failure = "headers_unread";
        return;
    }
    hpack->block_size += size;
    hpack->excess += size;
    *array_push(&hpack->fields) =
        (struct hpack_field){hpack->text.len, field->namelen, field->valuelen};
    buffer_add(&hpack->text, field->name, field->namelen);
    buffer_add(&hpack->text, field->value, field->valuelen);
}

/* Consumes as much of the fragment as can be decoded. */
static bool inflate(struct hpack *hpack, struct slice *fragment, bool last)
{
    int flags;
    do {
        nghttp2_nv field;
        ssize_t used = nghttp2_hd_inflate_hd2(hpack->inflater, &field, &flags,
                                              (const uint8_t *)fragment->data, fragment->len, last);
        if (used < 0)
            return false;
        slice_take(fragment, used);
        hpack->undecoded |= used > 0;
        hpack->excess -= MIN(hpack->excess, (size_t)used * RATIO_MAX);
        if (flags & NGHTTP2_HD_INFLATE_EMIT)
            keep(hpack, &field);
    } while (!(flags & NGHTTP2_HD_INFLATE_FINAL) &&
             (fragment->len || flags & NGHTTP2_HD_INFLATE_EMIT));

    if (last) {
        nghttp2_hd_inflate_end_headers(hpack->inflater);
        hpack->undecoded = false;
    }
    return true;
}

void hpack_feed(struct hpack *hpack, struct slice *fragment, bool last)
{
    if (!hpack->broken && have_inflater(hpack) && inflate(hpack, fragment, last))
        return;
    hpack_forget_table(hpack);
    hpack->broken = true;
    hpack->failure = "bytes_lost";
}

struct http_head hpack_head(const struct hpack *hpack)
{
    struct http_head head = {.text = slice_of_buffer(&hpack->text)};
    array_each(field, &hpack->fields) {
        const char *name = hpack->text.data + field->at;
        *array_push(&head.fields) = (struct http_field){{name, field->name_len},
                                                        {name + field->name_len, field->value_len}};
    }
    head.method = head_find(&head, ":method");
    head.target = head_find(&head, ":path");
    return head;
}

void hpack_end_block(struct hpack *hpack)
{
    array_free(&hpack->fields);
    buffer_free(&hpack->text);
    *hpack = (struct hpack){.inflater = hpack->inflater, .excess = hpack->excess};
}

void hpack_forget_table(struct hpack *hpack)
{
    if (hpack->inflater)
        nghttp2_hd_inflate_del(take_ptr(hpack->inflater));
    hpack->undecoded = false;
}

void hpack_free(struct hpack *hpack)
{
    hpack_forget_table(hpack);
    hpack_end_block(hpack);
}
