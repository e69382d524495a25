/* The built-in rule files, which the build embeds from rules/. */
#pragma once

struct builtin_file {
    const char *name;
    const char *json;
};

/* In the order of their names. The last has no name. */
extern const struct builtin_file builtin_files[];
/* Likewise from rules/profiles/, each under the name that --profile takes. */
extern const struct builtin_file builtin_profiles[];
