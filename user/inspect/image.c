#include "inspect/image.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/*
 * libelf allocates memory for every header that a file claims to have, so their number is limited.
 */
#define HEADERS_MAX 1024
#define SEGMENTS_MAX 64
#define SECTION_NAME_MAX 32

#if defined(__x86_64__)
#define NATIVE_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define NATIVE_MACHINE EM_AARCH64
#else
#define NATIVE_MACHINE EM_NONE
#endif

static bool are_few(uint64_t section_table, size_t sections, size_t segments)
{
    bool counted_elsewhere = section_table && !sections;
    return !counted_elsewhere && sections <= HEADERS_MAX && segments <= HEADERS_MAX;
}

static int check_header(int fd)
{
    union {
        Elf64_Ehdr wide;
        Elf32_Ehdr narrow;
    } raw;
    if (pread(fd, &raw, sizeof(raw), 0) != sizeof(raw) ||
        memcmp(raw.wide.e_ident, ELFMAG, SELFMAG) != 0 || raw.wide.e_ident[EI_DATA] != ELFDATA2LSB)
        return -ENOEXEC;
    bool few = raw.wide.e_ident[EI_CLASS] == ELFCLASS64
                   ? are_few(raw.wide.e_shoff, raw.wide.e_shnum, raw.wide.e_phnum)
                   : are_few(raw.narrow.e_shoff, raw.narrow.e_shnum, raw.narrow.e_phnum);
    return few ? 0 : -E2BIG;
}

int image_open(struct image *image, int fd)
{
    *image = (struct image){.fd = fd};
    int err = check_header(fd);
    if (err)
        return err;
    elf_version(EV_CURRENT);
    image->elf = elf_begin(fd, ELF_C_READ, NULL);
    return image->elf && gelf_getehdr(image->elf, &image->header) ? 0 : -EBADMSG;
}

void image_close(struct image *image)
{
    elf_end(take_ptr(image->elf));
}

bool image_is_native(const struct image *image)
{
    return image->header.e_ident[EI_CLASS] == ELFCLASS64 &&
           image->header.e_machine == NATIVE_MACHINE;
}

bool image_section(const struct image *image, const char *name, GElf_Shdr *out)
{
    GElf_Shdr names;
    if (!gelf_getshdr(elf_getscn(image->elf, image->header.e_shstrndx), &names))
        return false;

    struct window window;
    window_open(&window, image, names.sh_offset, names.sh_size);
    char found[SECTION_NAME_MAX];
    size_t size = MIN(strlen(name) + 1, sizeof(found));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (gelf_getshdr(section, out) && out->sh_type != SHT_NOBITS &&
            window_read(&window, out->sh_name, found, size) && memcmp(found, name, size) == 0)
            return true;
    }
    return false;
}

bool image_segment(const struct image *image, uint32_t type, GElf_Phdr *out)
{
    for (int i = 0; i < image->header.e_phnum; i++) {
        if (gelf_getphdr(image->elf, i, out) && out->p_type == type)
            return true;
    }
    return false;
}

bool image_next_load(const struct image *image, int *index, uint32_t flags, GElf_Phdr *out)
{
    /* One budget covers all segments, or a file could list the same gigabytes many times over. */
    uint64_t left = IMAGE_RANGE_MAX;
    for (int i = 0; i < MIN(image->header.e_phnum, SEGMENTS_MAX) && left; i++) {
        if (!gelf_getphdr(image->elf, i, out) || out->p_type != PT_LOAD ||
            (out->p_flags & (PF_W | PF_X)) != flags)
            continue;
        out->p_filesz = MIN(out->p_filesz, left);
        left -= out->p_filesz;
        if (i >= *index) {
            *index = i + 1;
            return true;
        }
    }
    return false;
}

static bool find_offset(const struct image *image, uint64_t address, uint32_t flags,
                        uint64_t *offset)
{
    GElf_Phdr segment;
    for (int i = 0; i < MIN(image->header.e_phnum, SEGMENTS_MAX); i++) {
        if (gelf_getphdr(image->elf, i, &segment) && segment.p_type == PT_LOAD &&
            segment.p_flags & flags && address - segment.p_vaddr < segment.p_filesz) {
            *offset = segment.p_offset + (address - segment.p_vaddr);
            return true;
        }
    }
    return false;
}

bool image_code_offset(const struct image *image, uint64_t address, uint64_t *offset)
{
    return find_offset(image, address, PF_X, offset);
}

bool image_file_offset(const struct image *image, uint64_t address, uint64_t *offset)
{
    return find_offset(image, address, PF_R, offset);
}

bool image_read(const struct image *image, uint64_t offset, void *out, size_t len)
{
    return offset < INT64_MAX - len && pread(image->fd, out, len, (off_t)offset) == (ssize_t)len;
}

void window_open(struct window *window, const struct image *image, uint64_t start, uint64_t size)
{
    window->fd = image->fd;
    window->start = start;
    window->size = start < INT64_MAX - IMAGE_RANGE_MAX ? MIN(size, IMAGE_RANGE_MAX) : 0;
    window->at = window->len = 0;
}

/* Makes the window hold len bytes from this place on. */
static bool slide(struct window *window, uint64_t at, size_t len)
{
    if (at >= window->size || len > window->size - at)
        return false;
    if (at >= window->at && at + len <= window->at + window->len)
        return true;
    size_t wanted = MIN(WINDOW_SIZE, window->size - at);
    ssize_t got = pread(window->fd, window->bytes, wanted, (off_t)(window->start + at));
    window->at = at;
    window->len = MAX(got, 0);
    return window->len >= len;
}

bool window_read(struct window *window, uint64_t at, void *out, size_t len)
{
    if (!slide(window, at, len))
        return false;
    memcpy(out, window->bytes + (at - window->at), len);
    return true;
}

bool window_find(struct window *window, uint64_t *at, const void *bytes, size_t len)
{
    for (; slide(window, *at, len); *at = window->at + window->len - len + 1) {
        size_t skipped = *at - window->at;
        const char *found = memmem(window->bytes + skipped, window->len - skipped, bytes, len);
        if (found) {
            *at = window->at + (found - window->bytes);
            return true;
        }
    }
    return false;
}

bool window_advance(struct window *window, size_t overlap)
{
    size_t kept = MIN(overlap, window->len);
    return slide(window, window->at + window->len - kept, kept + 1);
}
