#include "preload/library/unwind.h"

#include <string.h>

#include "preload/core/libc.h"

/* How far code may reach past the start of the last function in the unwind table. */
#define LAST_FUNCTION_MAX (32 << 10)

/* .eh_frame_hdr, with the encodings that linkers use. Its offsets count from its own start. */
struct unwind_table {
    uint8_t encodings[4];
    int32_t frames;
    uint32_t count;
    struct {
        int32_t start, frame;
    } entries[];
};

/* The start of a frame's description in .eh_frame, where addresses take four bytes. */
struct unwind_entry {
    uint32_t length, common;
    int32_t start; /* counted from this field */
    uint32_t size;
} __attribute__((packed));

const struct unwind_table *unwind_table_of(const struct dl_phdr_info *object)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        const struct unwind_table *table = (const void *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_GNU_EH_FRAME && segment->p_memsz >= sizeof(*table) &&
            object_maps(object, table, segment->p_memsz) &&
            !memcmp(table->encodings, "\x01\x1b\x03\x3b", sizeof(table->encodings)) &&
            table->count <= (segment->p_memsz - sizeof(*table)) / sizeof(*table->entries))
            return table;
    }
    return NULL;
}

bool unwind_find_function(const struct dl_phdr_info *object, const struct unwind_table *table,
                          const uint8_t *at, struct range *function)
{
    const uint8_t *base = (const uint8_t *)table;
    size_t low = 0;
    for (size_t high = table ? table->count : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (base + table->entries[middle].start <= at)
            low = middle + 1;
        else
            high = middle;
    }
    const struct unwind_entry *frame =
        low ? (const void *)(base + table->entries[low - 1].frame) : NULL;
    if (!frame || !object_maps(object, frame, sizeof(*frame)))
        return false;
    function->start = base + table->entries[low - 1].start;
    function->end = function->start + frame->size;
    return (const uint8_t *)frame + offsetof(struct unwind_entry, start) + frame->start ==
               function->start &&
           at < function->end;
}

struct range unwind_without_constants(struct range segment, const struct unwind_table *table)
{
    const uint8_t *base = (const uint8_t *)table;
    if (!table || !table->count || base < segment.start || base >= segment.end)
        return segment;
    const uint8_t *first = MAX(base + table->entries[0].start, segment.start);
    const uint8_t *last = base + table->entries[table->count - 1].start;
    if (last < first || last >= segment.end)
        return segment;
    return (struct range){first, last + MIN(segment.end - last, LAST_FUNCTION_MAX)};
}
