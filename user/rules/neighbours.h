/*
 * Describes how tools tie a secret to a host: by a setting beside the secret, or in one of the
 * tool's files.
 */
#pragma once

#include "base/array.h"

struct replacement {
    char *from;
    char *to;
};

/*
 * The first '*' in a secret's pattern is its stem, and the first in a host's stands for that stem.
 * So "*_TOKEN" and "*_URL" tie ACME_TOKEN to ACME_URL.
 */
struct neighbour {
    struct strings secrets;
    struct strings hosts; /* the settings that name the host */
    struct strings
        schemes; /* patterns for the scheme of such a setting's URL; without any, all fit */
    struct strings domains; /* if any, the setting is an account, with a host under each of these */
    bool host_in_name;      /* the stem is itself the host, once these replacements are made: */
    ARRAY(struct replacement) spelling;
    bool certain; /* the tool sends the secret nowhere else */
};

/* A tool's configuration. Its keys count as settings: "a.b-c" is PREFIX, then "A_B_C". */
struct config_file {
    char *path; /* relative to $HOME */
    char *prefix;
    int format; /* an enum file_format */
};

/* A variable that says where a folder is, if not in its usual place. */
struct folder_variable {
    char *variable;
    char *folder; /* relative to $HOME */
};

struct neighbourhood {
    ARRAY(struct neighbour) neighbours;
    ARRAY(struct config_file) config_files;
    ARRAY(struct folder_variable) folders;
};

/* Whether a secret's name fits a pattern. If so, stem is its stem (to free), or NULL for none. */
bool neighbour_stem(const char *pattern, const char *name, char **stem);
/* Whether a setting names the host of the secrets with this stem. NULL stands for any stem. */
bool neighbour_names_host(const struct neighbour *neighbour, const char *stem, const char *setting);
/* The host that a stem spells, to free. */
char *neighbour_spell_host(const struct neighbour *neighbour, const char *stem);
/* What follows the folder in a path relative to $HOME, or NULL if the path is outside it. */
const char *folder_variable_rest(const struct folder_variable *moved, const char *path);
void neighbourhood_free(struct neighbourhood *neighbourhood);
