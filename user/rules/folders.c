#include "rules/folders.h"

#include "base/glob.h"
#include "base/text.h"

#define FILE_ORIGIN "file:"

/*
 * The rest of a path, from the slash after the folder, or NULL if the path is outside it. The
 * folder "/" contains nothing here, or every path would match.
 */
static const char *within(const char *folder, const char *path)
{
    size_t len = folder ? strlen(folder) : 0;
    while (len && folder[len - 1] == '/')
        len--;
    return len && !strncmp(path, folder, len) && path[len] == '/' ? path + len : NULL;
}

static bool starts_at_folder(const char *pattern)
{
    return text_starts_with(pattern, "~/") || text_starts_with(pattern, "./");
}

bool path_fits(const char *pattern, const char *path, const struct folders *folders)
{
    if (!starts_at_folder(pattern))
        return glob_path(pattern, path);
    const char *rest = within(*pattern == '~' ? folders->home : folders->start, path);
    return rest && glob_path(pattern + 1, rest);
}

bool origin_fits(const char *pattern, const char *origin, const struct folders *folders)
{
    size_t skip = strlen(FILE_ORIGIN);
    if (!text_starts_with(pattern, FILE_ORIGIN) || !starts_at_folder(pattern + skip))
        return glob_text(pattern, origin);
    return text_starts_with(origin, FILE_ORIGIN) &&
           path_fits(pattern + skip, origin + skip, folders);
}

char *portable_path(const char *path, const struct folders *folders)
{
    const char *in_home = within(folders->home, path), *in_start = within(folders->start, path);
    if (in_start && (!in_home || in_start > in_home))
        return xformat(".%s", in_start);
    return in_home ? xformat("~%s", in_home) : xstrdup(path);
}

char *portable_origin(const char *origin, const struct folders *folders)
{
    if (!text_starts_with(origin, FILE_ORIGIN))
        return xstrdup(origin);
    _cleanup_free_ char *path = portable_path(origin + strlen(FILE_ORIGIN), folders);
    return xformat(FILE_ORIGIN "%s", path);
}
