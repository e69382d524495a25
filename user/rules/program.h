/*
 * Matches programs as rules name them: by the files that they run from, never by a process's name.
 */
#pragma once

#include "base/array.h"

/*
 * Both are glob_path() patterns, and both must match, where given. A relative pattern matches only
 * installed software: "curl" is /usr/bin/curl or ~/bin/curl, and not /tmp/curl or a project's own.
 * One that starts with a "**" component matches anywhere. A script may also be "-m MODULE".
 */
struct program {
    char *executable;
    char *script;
};

struct rules;

struct programs {
    struct program *items;
    size_t count;
    size_t capacity;
    const struct rules *rules; /* that the list is part of; they name the install folders */
};

/* What is known of where a program's files are, beyond their paths. */
enum program_location {
    LOCATION_UNKNOWN, /* only the usual install folders count */
    LOCATION_INSTALLED,
    LOCATION_PROJECT,
};

static inline enum program_location program_location(bool installed, bool in_project)
{
    return in_project ? LOCATION_PROJECT : installed ? LOCATION_INSTALLED : LOCATION_UNKNOWN;
}

/* Whether the path is in one of the lists "install_folders" and "home_install_folders". */
bool program_is_in_install_folder(const struct rules *rules, const char *path);
bool program_is_installed(const struct rules *rules, const char *path,
                          enum program_location location);
bool programs_match_at(const struct programs *programs, const char *executable, const char *script,
                       enum program_location location);
/* The same, by the paths alone. */
bool programs_match(const struct programs *programs, const char *executable, const char *script);
void programs_free(struct programs *programs);
