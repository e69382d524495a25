#include "rules/program.h"

#include "base/glob.h"
#include "base/text.h"

/* The system's package managers, and the version managers that install into a home. */
static const char *const install_folders[] = {
    "/usr/**", "/bin/*",   "/sbin/*",       "/lib/**",
    "/opt/**", "/snap/**", "/nix/store/**", "/home/linuxbrew/.linuxbrew/**",
    "/__t/**", /* the tool cache of a GitHub Actions job in a container */
};

static const char *const home_install_folders[] = {
    ".local/bin/",       ".local/lib/",    ".local/share/",    ".cargo/bin/",
    ".rustup/",          ".nvm/",          ".volta/",          ".asdf/",
    ".pyenv/",           ".rbenv/",        ".sdkman/",         ".bun/",
    ".npm-global/",      ".claude/local/", ".codex/packages/", "go/bin/",
    "google-cloud-sdk/", "miniconda3/",    "miniforge3/",      "actions-runner/bin",
};

/* What follows "/root" or "/home/NAME", or NULL. */
static const char *within_home(const char *path)
{
    if (text_starts_with(path, "/root/"))
        return path + strlen("/root/");
    const char *slash = text_starts_with(path, "/home/") ? strchr(path + 6, '/') : NULL;
    return slash ? slash + 1 : NULL;
}

bool program_is_in_install_folder(const char *path)
{
    if (strstr(path, "/../"))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(install_folders); i++) {
        if (glob_path(install_folders[i], path))
            return true;
    }

    const char *rest = within_home(path);
    for (size_t i = 0; rest && i < ARRAY_SIZE(home_install_folders); i++) {
        if (text_starts_with(rest, home_install_folders[i]))
            return true;
    }
    return false;
}

bool program_is_installed(const char *path, enum program_location location)
{
    return location == LOCATION_UNKNOWN ? program_is_in_install_folder(path)
                                        : location == LOCATION_INSTALLED;
}

static bool file_fits(const char *pattern, const char *path, enum program_location location)
{
    if (!pattern)
        return true;
    if (!path)
        return false;
    if (*pattern == '-')
        return *path == '-' && glob_text(pattern, path);
    return glob_path(pattern, path) && (*pattern == '/' || text_starts_with(pattern, "**/") ||
                                        program_is_installed(path, location));
}

bool programs_match_at(const struct programs *programs, const char *executable, const char *script,
                       enum program_location location)
{
    array_each(program, programs) {
        if (file_fits(program->executable, executable, location) &&
            file_fits(program->script, script, location))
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
