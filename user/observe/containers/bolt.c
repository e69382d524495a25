/*
 * The file is a B+ tree of pages, in the machine's byte order. A writer never changes a page that
 * the latest transaction uses, so what was read is good if no newer transaction has ended since.
 */
#include "observe/containers/bolt.h"

#include <errno.h>
#include <unistd.h>

#include "base/slice.h"
#include "base/text.h"

#define MAGIC 0xed0cdaed
#define FORMAT 2
#define BRANCH_PAGE 0x01
#define LEAF_PAGE 0x02
#define BUCKET_ENTRY 0x01
#define ATTEMPTS 8
#define DEPTH_MAX 16
#define READ_MAX ((size_t)16 << 20) /* in one attempt */

struct page_header {
    uint64_t number;
    uint16_t flags;
    uint16_t count;    /* of the elements that follow */
    uint32_t overflow; /* how many more pages it takes up */
};

struct meta_page {
    struct page_header header;
    uint32_t magic, format, page_size, flags;
    uint64_t root, sequence, free_list, page_count, transaction, checksum;
};

/* In both, offset leads from the element to its key. A leaf's value follows its key. */
union element {
    struct {
        uint32_t offset, key_len;
        uint64_t child;
    } branch;
    struct {
        uint32_t flags, offset, key_len, value_len;
    } leaf;
};

/* A bucket's value. If root is 0, the bucket's only page follows. */
struct bucket_header {
    uint64_t root, sequence;
};

struct walk {
    int fd;
    size_t page_size;
    size_t budget; /* bytes that may still be read or copied */
    bolt_entries *out;
};

static bool read_meta_at(int fd, off_t offset, struct meta_page *meta)
{
    return pread(fd, meta, sizeof(*meta), offset) == sizeof(*meta) && meta->magic == MAGIC &&
           meta->format == FORMAT && meta->page_size >= sizeof(*meta);
}

/* Transactions take turns at the first two pages. */
static bool read_meta(int fd, struct meta_page *meta)
{
    struct meta_page second;
    if (!read_meta_at(fd, 0, meta))
        return false;
    if (read_meta_at(fd, meta->page_size, &second) && second.transaction > meta->transaction)
        *meta = second;
    return true;
}

static bool spend(struct walk *walk, uint64_t len)
{
    bool has_room = len <= walk->budget;
    walk->budget -= has_room ? len : 0;
    return has_room;
}

static bool read_page(struct walk *walk, uint64_t number, struct buffer *page)
{
    struct page_header header;
    off_t offset;
    if (__builtin_mul_overflow(number, walk->page_size, &offset) ||
        pread(walk->fd, &header, sizeof(header), offset) != sizeof(header))
        return false;
    uint64_t len = (header.overflow + UINT64_C(1)) * walk->page_size;
    return spend(walk, len) &&
           pread(walk->fd, buffer_extend(page, len), len, offset) == (ssize_t)len;
}

/* Copies a struct from an offset. Returns false if the bytes end before it does. */
static bool copy_from(struct slice bytes, size_t offset, void *out, size_t size)
{
    struct slice rest = slice_from(bytes, offset);
    if (rest.len >= size)
        memcpy(out, rest.data, size);
    return rest.len >= size;
}

struct item {
    struct slice key, value;
    uint64_t child;
    bool is_bucket;
};

static bool read_item(struct slice page, bool is_leaf, size_t index, struct item *item)
{
    union element element;
    size_t at = sizeof(struct page_header) + index * sizeof(element);
    if (!copy_from(page, at, &element, sizeof(element)))
        return false;
    size_t key_len = is_leaf ? element.leaf.key_len : element.branch.key_len;
    size_t value_len = is_leaf ? element.leaf.value_len : 0;
    struct slice rest =
        slice_from(page, at + (is_leaf ? element.leaf.offset : element.branch.offset));
    if (rest.len < key_len + value_len)
        return false;
    item->key = slice_take(&rest, key_len);
    item->value = slice_take(&rest, value_len);
    item->child = is_leaf ? 0 : element.branch.child;
    item->is_bucket = is_leaf && element.leaf.flags & BUCKET_ENTRY;
    return true;
}

static int compare_key(struct slice key, const char *name)
{
    size_t len = strlen(name);
    return memcmp(key.data, name, MIN(key.len, len)) ?: (key.len > len) - (key.len < len);
}

static int walk_page(struct walk *walk, struct slice page, const char *const *path, int depth);

static int walk_from(struct walk *walk, uint64_t number, const char *const *path, int depth)
{
    _cleanup_(buffer_free) struct buffer page = {0};
    if (!read_page(walk, number, &page))
        return -EBADMSG;
    return walk_page(walk, slice_of_buffer(&page), path, depth + 1);
}

static int enter_bucket(struct walk *walk, struct slice value, const char *const *path)
{
    struct bucket_header bucket;
    if (!copy_from(value, 0, &bucket, sizeof(bucket)))
        return -EBADMSG;
    return bucket.root ? walk_from(walk, bucket.root, path, 0)
                       : walk_page(walk, slice_from(value, sizeof(bucket)), path, 0);
}

static int list_item(struct walk *walk, const struct item *item)
{
    if (!spend(walk, sizeof(*item) + item->key.len + item->value.len))
        return -EBADMSG;
    struct bolt_entry *entry = array_push(walk->out);
    entry->key = xmemdup(item->key.data, item->key.len);
    if (!item->is_bucket)
        buffer_add(&entry->value, item->value.data, item->value.len);
    return 0;
}

/* With a name left in the path, it goes down to that bucket. With none, it lists every entry. */
static int walk_page(struct walk *walk, struct slice page, const char *const *path, int depth)
{
    struct page_header header;
    if (depth > DEPTH_MAX || !copy_from(page, 0, &header, sizeof(header)) ||
        !(header.flags & (BRANCH_PAGE | LEAF_PAGE)))
        return -EBADMSG;

    bool is_leaf = header.flags & LEAF_PAGE;
    struct item item, nearest = {0};
    for (size_t i = 0; i < header.count; i++) {
        if (!read_item(page, is_leaf, i, &item))
            return -EBADMSG;
        int err = 0;
        if (!*path)
            err = is_leaf ? list_item(walk, &item) : walk_from(walk, item.child, path, depth);
        else if (compare_key(item.key, *path) <= 0)
            nearest = item;
        if (err)
            return err;
    }
    if (!*path)
        return 0;
    if (nearest.child)
        return walk_from(walk, nearest.child, path, depth);
    bool is_found = nearest.is_bucket && !compare_key(nearest.key, *path);
    return is_found ? enter_bucket(walk, nearest.value, path + 1) : -ENOENT;
}

int bolt_list(int fd, const char *const *path, bolt_entries *out)
{
    struct meta_page before, after;
    for (int i = 0; i < ATTEMPTS && read_meta(fd, &before); i++) {
        struct walk walk = {fd, before.page_size, READ_MAX, out};
        int err = walk_from(&walk, before.root, path, 0);
        bool is_current = read_meta(fd, &after) && after.transaction == before.transaction;
        if (err || !is_current)
            bolt_entries_free(out);
        if (is_current)
            return err;
    }
    return -EBADMSG;
}

const struct buffer *bolt_value(const bolt_entries *entries, const char *key)
{
    array_each(entry, entries) {
        if (text_equal(entry->key, key))
            return &entry->value;
    }
    return NULL;
}

void bolt_entries_free(bolt_entries *entries)
{
    array_each(entry, entries) {
        free(entry->key);
        buffer_free(&entry->value);
    }
    array_free(entries);
}
