#include "preload/core/libc.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <sys/auxv.h>

#define VERSION_HIDDEN 0x8000

struct symbols {
    const ElfW(Sym) * table;
    const char *names;
    const uint32_t *hash;
    const ElfW(Half) * versions;
};

static struct symbols symbols_of(const struct link_map *object)
{
    struct symbols symbols = {0};
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader relocates these in place, except where the section is read-only. */
        ElfW(Addr) address = entry->d_un.d_ptr;
        const void *at = (void *)(address < object->l_addr ? address + object->l_addr : address);
        if (entry->d_tag == DT_SYMTAB)
            symbols.table = at;
        else if (entry->d_tag == DT_STRTAB)
            symbols.names = at;
        else if (entry->d_tag == DT_GNU_HASH)
            symbols.hash = at;
        else if (entry->d_tag == DT_VERSYM)
            symbols.versions = at;
    }
    return symbols;
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

/* Not strcmp(): a sanitizer's runtime wraps that, and may not have started yet. */
static bool same_name(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

void *symbol_in(const struct link_map *object, const char *name)
{
    struct symbols symbols = symbols_of(object);
    if (!symbols.hash || !symbols.hash[0] || !symbols.table || !symbols.names)
        return NULL;

    uint32_t bucket_count = symbols.hash[0], first = symbols.hash[1], bloom_words = symbols.hash[2];
    const uint32_t *buckets = symbols.hash + 4 + bloom_words * (sizeof(ElfW(Addr)) / 4);
    const uint32_t *chain = buckets + bucket_count;
    uint32_t hash = gnu_hash(name);
    void *found = NULL;

    for (uint32_t index = buckets[hash % bucket_count]; index && index >= first; index++) {
        const ElfW(Sym) *symbol = &symbols.table[index];
        if ((chain[index - first] | 1) == (hash | 1) && symbol->st_shndx != SHN_UNDEF &&
            ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            same_name(symbols.names + symbol->st_name, name)) {
            found = (void *)(object->l_addr + symbol->st_value);
            /* Prefer the symbol's default version to a hidden, older one. */
            if (!symbols.versions || !(symbols.versions[index] & VERSION_HIDDEN))
                break;
        }
        if (chain[index - first] & 1)
            break;
    }
    return found;
}

static const struct link_map *own_object(void)
{
    static struct link_map *own;
    Dl_info info;
    if (!own)
        dladdr1(&own, &info, (void **)&own, RTLD_DL_LINKMAP);
    return own;
}

const struct link_map *main_object(void)
{
    const struct link_map *object = own_object();
    while (object->l_prev)
        object = object->l_prev;
    return object;
}

void *symbol_next(const char *name)
{
    for (const struct link_map *object = own_object()->l_next; object; object = object->l_next) {
        void *found = symbol_in(object, name);
        if (found)
            return found;
    }
    return NULL;
}

void *symbol_in_libc(const char *name)
{
    for (const struct link_map *object = own_object()->l_next; object; object = object->l_next) {
        if (symbol_in(object, "gnu_get_libc_version"))
            return symbol_in(object, name);
    }
    return NULL;
}

static long first_syscall(long number, ...)
{
    long args[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < ARRAY_SIZE(args); i++)
        args[i] = va_arg(list, long);
    va_end(list);

    raw_syscall = symbol_next("syscall");
    return raw_syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

long (*raw_syscall)(long number, ...) = first_syscall;

bool protect(void *start, size_t len, int protection)
{
    size_t into_page = (uintptr_t)start % getauxval(AT_PAGESZ);
    return !sys(mprotect, (char *)start - into_page, into_page + len, protection);
}

bool object_maps(const struct dl_phdr_info *object, const void *start, size_t len)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        size_t into = (uintptr_t)start - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R && into < segment->p_filesz &&
            len <= segment->p_filesz - into)
            return true;
    }
    return false;
}
