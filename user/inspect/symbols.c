#include "inspect/symbols.h"

#include <string.h>

#define PLACES_MAX 64
#define NAME_MAX_SIZE 64

/* Where wanted names stand in the string table. A name may be the end of a longer string. */
struct places {
    struct {
        uint64_t at;
        struct symbol *symbol;
    } items[PLACES_MAX];
    size_t count;
};

struct symbol_search {
    struct symbol *symbols;
    size_t count;
    bool last_letters[UINT8_MAX + 1];
    struct places places;
};

/*
 * Notes each wanted name that a string ends with. end points to the string's NUL, which is at
 * offset `place` in the string table. `before` bytes ahead of it are in memory.
 */
static void note_string(struct symbol_search *search, const char *end, size_t before,
                        uint64_t place)
{
    struct places *places = &search->places;
    if (!before || !search->last_letters[(uint8_t)end[-1]])
        return;
    for (size_t i = 0; i < search->count && places->count < PLACES_MAX; i++) {
        size_t len = strlen(search->symbols[i].name);
        if (len > before || memcmp(end - len, search->symbols[i].name, len) != 0)
            continue;
        places->items[places->count].at = place - len;
        places->items[places->count++].symbol = &search->symbols[i];
    }
}

/*
 * Finds the wanted names in one pass over the string table. Reading each symbol's name instead
 * would jump all over the file.
 */
static void find_names(struct symbol_search *search, struct window *strings)
{
    for (size_t i = 0; i < search->count; i++)
        search->last_letters[(uint8_t)strchr(search->symbols[i].name, '\0')[-1]] = true;

    char block[WINDOW_SIZE];
    for (uint64_t done = 0; done < strings->size;) {
        size_t overlap = MIN(done, NAME_MAX_SIZE);
        uint64_t start = done - overlap;
        size_t len = MIN(sizeof(block), strings->size - start);
        if (!window_read(strings, start, block, len))
            return;
        for (const char *end = block + overlap; (end = memchr(end, '\0', block + len - end)); end++)
            note_string(search, end, end - block, start + (end - block));
        done = start + len;
    }
}

static void note_symbol(const struct places *places, const Elf64_Sym *entry)
{
    if (ELF64_ST_TYPE(entry->st_info) != STT_FUNC || entry->st_shndx == SHN_UNDEF)
        return;
    for (size_t i = 0; i < places->count; i++) {
        if (places->items[i].at != entry->st_name)
            continue;
        places->items[i].symbol->address = entry->st_value;
        places->items[i].symbol->size = entry->st_size;
    }
}

void symbols_find(const struct image *image, const char *table, struct symbol *symbols,
                  size_t count)
{
    GElf_Shdr entries, strings;
    if (!image_section(image, table, &entries) ||
        !gelf_getshdr(elf_getscn(image->elf, entries.sh_link), &strings))
        return;

    struct symbol_search search = {.symbols = symbols, .count = count};
    struct window window;
    window_open(&window, image, strings.sh_offset, strings.sh_size);
    find_names(&search, &window);

    Elf64_Sym entry;
    window_open(&window, image, entries.sh_offset, entries.sh_size);
    for (uint64_t at = 0; search.places.count && window_read(&window, at, &entry, sizeof(entry));
         at += sizeof(entry))
        note_symbol(&search.places, &entry);
}
