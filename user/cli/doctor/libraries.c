/*
 * Finds an executable's libraries as the dynamic loader would. ldd is not used, because it can run
 * the file.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>

#include "base/glob.h"
#include "base/text.h"
#include "cli/doctor/command_files.h"
#include "inspect/binary.h"

#define FILES_MAX 512
#define CONFIGURATION_MAX (64 << 10)
#define LOADER_CONFIGURATION "/etc/ld.so.conf{,.d/*.conf}"
#define LOADER_DEFAULTS "/lib64:/usr/lib64:/lib:/usr/lib"

/*
 * Files with TLS code that a program loads or starts only on demand, and so does not link. The
 * patterns are relative to the program's folder.
 */
static const struct {
    const char *program, *files;
} modules[] = {
    {"python*", "../lib{,64}/python3*/lib-dynload/_ssl.*so"},
    {"ruby*", "../lib{,64}/{*/,}ruby/{*/,}{*/,}openssl.so"},
    {"perl*", "../lib{,64}/{*/,}perl5/*/auto/Net/SSLeay/SSLeay.so"},
    {"git", "../lib{,exec}/git-core/git-remote-https"},
};

static void find_paths(const char *pattern, struct strings *paths)
{
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found))
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        _cleanup_free_ char *path = realpath(found.gl_pathv[i], NULL);
        if (path)
            strings_add_once(paths, path);
    }
    globfree(&found);
}

static int folder_len(const char *path)
{
    return (int)(path_basename(path) - path);
}

/* Adds the absolute folders in a search path. $ORIGIN in the list means the folder of file. */
static void add_folders(struct strings *folders, const char *list, const char *file)
{
    _cleanup_free_ char *copy = xstrdup(list);
    for (char *rest = copy, *folder; (folder = strsep(&rest, ":\n"));) {
        bool relative =
            text_starts_with(folder, "$ORIGIN") || text_starts_with(folder, "${ORIGIN}");
        _cleanup_free_ char *path =
            relative ? xformat("%.*s%s", folder_len(file), file, strchrnul(folder, '/'))
                     : xstrdup(folder);
        if (*path == '/')
            strings_add_once(folders, path);
    }
}

static void add_system_folders(struct strings *folders)
{
    _cleanup_(strings_free) struct strings files = {0};
    find_paths(LOADER_CONFIGURATION, &files);
    array_each(file, &files) {
        _cleanup_(buffer_free) struct buffer text = {0};
        if (buffer_read_file(&text, *file, CONFIGURATION_MAX) == 0)
            add_folders(folders, buffer_text(&text), *file);
    }
    add_folders(folders, LOADER_DEFAULTS, "");
}

static int read_links(const char *path, struct binary_links *links)
{
    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? -errno : binary_find_links(fd, links);
}

/* Passes over a library for another machine, as the loader does. */
static bool add_if_loadable(const char *folder, const char *name, struct strings *files)
{
    _cleanup_free_ char *candidate = xformat("%s/%s", *name == '/' ? "" : folder, name);
    _cleanup_free_ char *path = realpath(candidate, NULL);
    _cleanup_(binary_links_free) struct binary_links links = {0};
    if (!path || read_links(path, &links))
        return false;
    strings_add_once(files, path);
    return true;
}

static bool add_library(const struct strings *folders, const char *name, struct strings *files)
{
    array_each(folder, folders) {
        if (add_if_loadable(*folder, name, files))
            return true;
    }
    return false;
}

void program_find_files(const struct caller *caller, const char *program, struct strings *files,
                        struct strings *missing)
{
    strings_add(files, program);
    for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
        _cleanup_free_ char *pattern =
            xformat("%.*s%s", folder_len(program), program, modules[i].files);
        if (glob_text(modules[i].program, path_basename(program)))
            find_paths(pattern, files);
    }

    /* A file's search path is also used for the libraries that its libraries need. */
    _cleanup_(strings_free) struct strings own = {0};
    _cleanup_(strings_free) struct strings system = {0};
    add_folders(&own, caller_variable(caller, "LD_LIBRARY_PATH") ?: "", program);
    add_system_folders(&system);
    for (size_t i = 0; i < files->count && i < FILES_MAX; i++) {
        _cleanup_(binary_links_free) struct binary_links links = {0};
        read_links(files->items[i], &links);
        add_folders(&own, links.search_path ?: "", files->items[i]);
        array_each(name, &links.needed) {
            if (!add_library(&own, *name, files) && !add_library(&system, *name, files))
                strings_add_once(missing, *name);
        }
    }
}
