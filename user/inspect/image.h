/* An untrusted ELF file. Its tables are read through small windows: never mapped, never whole. */
#pragma once

#include <gelf.h>

#include "base/memory.h"

#define WINDOW_SIZE (32 << 10)
/* No table or section is followed further than this. */
#define IMAGE_RANGE_MAX (512 << 20)

struct image {
    int fd;
    Elf *elf;
    GElf_Ehdr header;
};

/* A range of the file, and the piece of it that was read last. */
struct window {
    int fd;
    uint64_t start, size;
    uint64_t at;
    size_t len;
    char bytes[WINDOW_SIZE];
};

/* Returns -ENOEXEC if the file is not ELF. The descriptor is borrowed. */
int image_open(struct image *image, int fd);
void image_close(struct image *image);
/* Whether it is 64-bit code for the machine that credtrace was built for. */
bool image_is_native(const struct image *image);
bool image_section(const struct image *image, const char *name, GElf_Shdr *out);
bool image_segment(const struct image *image, uint32_t type, GElf_Phdr *out);
/*
 * The next segment, from *index on, that is loaded with exactly these of PF_W and PF_X. All such
 * segments together are cut to IMAGE_RANGE_MAX.
 */
bool image_next_load(const struct image *image, int *index, uint32_t flags, GElf_Phdr *out);
/* Where code at this address lies in the file. */
bool image_code_offset(const struct image *image, uint64_t address, uint64_t *offset);
/* Where any loaded address, of code or of data, lies in the file. */
bool image_file_offset(const struct image *image, uint64_t address, uint64_t *offset);
/* Reads len bytes at an offset in the file. Returns false if they are not all there. */
bool image_read(const struct image *image, uint64_t offset, void *out, size_t len);

void window_open(struct window *window, const struct image *image, uint64_t start, uint64_t size);
/* Copies len bytes from this place in the range. False if they are not all there. */
bool window_read(struct window *window, uint64_t at, void *out, size_t len);
/* Moves *at to the next place, at or after it, that holds these bytes. */
bool window_find(struct window *window, uint64_t *at, const void *bytes, size_t len);
/*
 * Reads the range's next piece, starting overlap bytes before the end of the last piece. Returns
 * false at the end of the range.
 */
bool window_advance(struct window *window, size_t overlap);
