/* Reads the names of the libraries that a file needs, and where it wants them looked for. */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "inspect/binary.h"
#include "inspect/image.h"

#define ENTRIES_MAX 1024

static char *read_string(const struct image *image, uint64_t offset)
{
    char text[PATH_MAX] = "";
    return xstrdup(pread(image->fd, text, sizeof(text) - 1, (off_t)offset) > 0 ? text : "");
}

int binary_find_links(int fd, struct binary_links *links)
{
    _cleanup_(image_close) struct image image;
    if (image_open(&image, fd) || !image_is_native(&image))
        return -ENOEXEC;

    GElf_Phdr segment;
    Elf64_Dyn entries[ENTRIES_MAX + 1] = {0};
    if (!image_segment(&image, PT_DYNAMIC, &segment) ||
        !image_read(&image, segment.p_offset, entries,
                    MIN(segment.p_filesz, ENTRIES_MAX * sizeof(*entries))))
        return 0;

    uint64_t strings = 0;
    for (const Elf64_Dyn *entry = entries; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            image_file_offset(&image, entry->d_un.d_ptr, &strings);
    }
    for (const Elf64_Dyn *entry = entries; strings && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED) {
            *array_push(&links->needed) = read_string(&image, strings + entry->d_un.d_val);
        } else if (entry->d_tag == DT_RUNPATH ||
                   (entry->d_tag == DT_RPATH && !links->search_path)) {
            free(links->search_path);
            links->search_path = read_string(&image, strings + entry->d_un.d_val);
        }
    }
    return 0;
}

void binary_links_free(struct binary_links *links)
{
    strings_free(&links->needed);
    free(take_ptr(links->search_path));
}
