#include "inspect/golang.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FUNCTIONS_MAX (1 << 21)
#define PROLOGUE_SIZE 32

/* Go's runtime.pcHeader. The last five fields are offsets from the start of this header. */
struct table_header {
    uint32_t magic;
    uint8_t zeros[2], instruction_size, pointer_size;
    uint64_t function_count, file_count;
    uint64_t text; /* 0 from Go 1.26 on, or if only a relocation fills it in */
    uint64_t names, units, files, counters, functions;
};

/* The start of runtime.moduledata. */
struct module {
    uint64_t header;
    struct {
        uint64_t address, len, capacity;
    } names, others[5];
    uint64_t buckets, lowest, highest, text;
};

struct go_function_table {
    struct table_header header;
    uint64_t address, offset;
};

bool golang_built(const struct image *image)
{
    GElf_Shdr section;
    return image_section(image, ".go.buildinfo", &section) ||
           image_section(image, ".note.go.buildid", &section) ||
           image_section(image, ".gopclntab", &section);
}

static bool is_header(const struct table_header *header)
{
    return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) &&
           header->pointer_size == sizeof(uint64_t) && header->function_count <= FUNCTIONS_MAX &&
           header->names >= sizeof(*header) && header->names < header->units &&
           header->units < header->functions && header->functions < IMAGE_RANGE_MAX;
}

static bool find_table_in(const struct image *image, const char *name,
                          struct go_function_table *table)
{
    static const char magic_end[] = {'\xff', '\xff', '\xff', 0, 0};
    GElf_Shdr section;
    if (!image_section(image, name, &section))
        return false;

    struct window window;
    window_open(&window, image, section.sh_offset, section.sh_size);
    for (uint64_t at = 1; window_find(&window, &at, magic_end, sizeof(magic_end)); at++) {
        uint64_t start = at - 1;
        if (start % sizeof(uint64_t) ||
            !window_read(&window, start, &table->header, sizeof(table->header)) ||
            !is_header(&table->header))
            continue;
        table->address = section.sh_addr + start;
        table->offset = section.sh_offset + start;
        return true;
    }
    return false;
}

/* A C linker merges a position-independent program's table into other data. */
static bool find_table(const struct image *image, struct go_function_table *table)
{
    return find_table_in(image, ".gopclntab", table) ||
           find_table_in(image, ".data.rel.ro.gopclntab", table) ||
           find_table_in(image, ".data.rel.ro", table);
}

/*
 * The address that the table's entries are relative to. That is the start of .text, unless a C
 * linker put other code first, so the runtime's own record of it is preferred.
 */
static uint64_t text_start(const struct image *image, const struct go_function_table *table)
{
    GElf_Shdr section;
    if (table->header.text)
        return table->header.text;

    if (image_section(image, ".go.module", &section) ||
        image_section(image, ".noptrdata", &section)) {
        const uint64_t start[] = {table->address, table->address + table->header.names};
        struct window window;
        struct module module;
        uint64_t at = 0;
        window_open(&window, image, section.sh_offset, section.sh_size);
        if (window_find(&window, &at, start, sizeof(start)) &&
            window_read(&window, at, &module, sizeof(module)))
            return module.text;
    }
    return image_section(image, ".text", &section) ? section.sh_addr : 0;
}

static bool find_name(const struct image *image, const struct go_function_table *table,
                      const char *function, uint64_t *at)
{
    _cleanup_free_ char *between_nuls = xformat("%c%s", '\0', function);
    struct window names;
    window_open(&names, image, table->offset + table->header.names,
                table->header.units - table->header.names);
    *at = 0;
    bool found = window_find(&names, at, between_nuls, strlen(function) + 2);
    ++*at;
    return found;
}

/* Gives the function's distance from the start of the text. */
static bool find_entry(const struct image *image, const struct go_function_table *table,
                       uint64_t name, uint32_t *entry)
{
    struct window index, records;
    window_open(&index, image, table->offset + table->header.functions, IMAGE_RANGE_MAX);
    window_open(&records, image, index.start, IMAGE_RANGE_MAX);

    struct {
        /* Detail is the record's offset in the index, and the name's offset in a record. */
        uint32_t entry, detail;
    } item, record;
    for (uint64_t i = 0, previous = 0; i < table->header.function_count; i++) {
        /* Go writes the records in order. A file that does not could cost a read for each entry. */
        if (!window_read(&index, i * sizeof(item), &item, sizeof(item)) || item.detail < previous ||
            !window_read(&records, item.detail, &record, sizeof(record)))
            return false;
        *entry = record.entry;
        if (record.detail == name)
            return true;
        previous = item.detail;
    }
    return false;
}

/*
 * Returns the offset after a function's stack check. A Go function that has to grow its stack
 * starts over, so a probe at its entry could fire twice for one call.
 */
static uint64_t past_stack_check(const struct image *image, uint64_t offset)
{
    static const char check[] = "\x3b\x66\x10\x0f\x86"; /* cmp 0x10(%r14), …; jbe rel32 */
    struct window prologue;
    uint64_t at = 0;
    window_open(&prologue, image, offset, PROLOGUE_SIZE);
    if (image->header.e_machine != EM_X86_64 || !window_find(&prologue, &at, check, strlen(check)))
        return offset;
    return offset + at + strlen(check) + sizeof(int32_t);
}

bool golang_find(const struct image *image, const char *function, uint64_t *offset)
{
    struct go_function_table table;
    uint64_t name;
    uint32_t entry;
    if (!find_table(image, &table) || !find_name(image, &table, function, &name) ||
        !find_entry(image, &table, name, &entry) ||
        !image_code_offset(image, text_start(image, &table) + entry, offset))
        return false;
    *offset = past_stack_check(image, *offset);
    return true;
}
