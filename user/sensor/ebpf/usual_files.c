#include "sensor/ebpf/usual_files.h"

#include <fcntl.h>
#include <glob.h>
#include <link.h>

#include "base/inode.h"
#include "base/text.h"
#include "system/untrusted.h"

static const char *const usual_libraries[] = {"libc.so.*", "libssl.so.*", "libgnutls.so.*"};
static const char *const usual_runtimes[] = {"node", "bun"};

static void add_path(usual_file_list *files, const char *path)
{
    _cleanup_close_ int found = open(path, O_PATH | O_CLOEXEC);
    struct usual_file file;
    if (found < 0 || fstat(found, &file.status))
        return;
    array_each(known, files) {
        if (is_same_inode(&known->status, &file.status))
            return;
    }
    file.fd = untrusted_reopen(found);
    if (file.fd >= 0)
        *array_push(files) = file;
}

static void add_matching(usual_file_list *files, const char *directory, size_t len,
                         const char *name)
{
    _cleanup_free_ char *pattern = xformat("%.*s/%s", (int)len, directory, name);
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found))
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        add_path(files, found.gl_pathv[i]);
    globfree(&found);
}

/* The system's libraries lie beside the libc that credtrace itself runs on. */
static int add_beside_libc(struct dl_phdr_info *library, size_t size _unused_, void *context)
{
    const char *name = path_basename(library->dlpi_name);
    if (!text_starts_with(name, "libc.so"))
        return 0;
    for (size_t i = 0; i < ARRAY_SIZE(usual_libraries); i++)
        add_matching(context, library->dlpi_name, name - library->dlpi_name, usual_libraries[i]);
    return 1;
}

static void add_runtimes(usual_file_list *files, const char *search_path)
{
    for (size_t len; *search_path; search_path += len + (search_path[len] == ':')) {
        len = strcspn(search_path, ":");
        for (size_t i = 0; i < ARRAY_SIZE(usual_runtimes) && *search_path == '/'; i++)
            add_matching(files, search_path, len, usual_runtimes[i]);
    }
}

static int larger_first(const void *one, const void *other)
{
    off_t a = ((const struct usual_file *)one)->status.st_size;
    off_t b = ((const struct usual_file *)other)->status.st_size;
    return (a < b) - (a > b);
}

void usual_files_find(usual_file_list *files, const char *command, const char *search_path)
{
    dl_iterate_phdr(add_beside_libc, files);
    if (command)
        add_path(files, command);
    add_runtimes(files, search_path ?: "/usr/local/bin:/usr/bin");
    if (files->count)
        qsort(files->items, files->count, sizeof(*files->items), larger_first);
}
