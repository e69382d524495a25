#include "rules/program.h"

#include "base/glob.h"
#include "base/slice.h"
#include "base/text.h"
#include "rules/lists.h"

/* What follows "/root" or "/home/NAME", or NULL. */
static const char *within_home(const char *path)
{
    if (text_starts_with(path, "/root/"))
        return path + strlen("/root/");
    const char *slash = text_starts_with(path, "/home/") ? strchr(path + 6, '/') : NULL;
    return slash ? slash + 1 : NULL;
}

bool program_is_in_install_folder(const struct rules *rules, const char *path)
{
    if (strstr(path, "/../"))
        return false;
    const char *rest = within_home(path);
    return list_matches(rules, LIST_INSTALL_FOLDERS, path) ||
           (rest && list_has(rules, LIST_HOME_INSTALL_FOLDERS, slice_of(rest)));
}

bool program_is_installed(const struct rules *rules, const char *path,
                          enum program_location location)
{
    return location == LOCATION_UNKNOWN ? program_is_in_install_folder(rules, path)
                                        : location == LOCATION_INSTALLED;
}

static bool file_fits(const struct rules *rules, const char *pattern, const char *path,
                      enum program_location location)
{
    if (!pattern)
        return true;
    if (!path)
        return false;
    if (*pattern == '-')
        return *path == '-' && glob_text(pattern, path);
    return glob_path(pattern, path) && (*pattern == '/' || text_starts_with(pattern, "**/") ||
                                        program_is_installed(rules, path, location));
}

bool programs_match_at(const struct programs *programs, const char *executable, const char *script,
                       enum program_location location)
{
    array_each(program, programs) {
        if (file_fits(programs->rules, program->executable, executable, location) &&
            file_fits(programs->rules, program->script, script, location))
            return true;
    }
    return false;
}

bool programs_match(const struct programs *programs, const char *executable, const char *script)
{
    return programs_match_at(programs, executable, script, LOCATION_UNKNOWN);
}

void programs_free(struct programs *programs)
{
    array_each(program, programs) {
        free(program->executable);
        free(program->script);
    }
    array_free(programs);
}
