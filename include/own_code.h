/*
 * Which programs run code that may be anyone's: an interpreter, or an executable from outside the
 * system's folders. Only these are suspected of disguising the secrets in their own environment.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool starts_with_one_of(const char *text, const char *const *starts)
{
    for (; *starts; starts++) {
        if (!strncmp(text, *starts, strlen(*starts)))
            return true;
    }
    return false;
}

/* A version may follow an interpreter's name, as in python3.11. */
static inline bool is_interpreter(const char *executable)
{
    static const char *const names[] = {
        "ash",  "awk",    "bash", "beam.smp", "bun",  "dash",   "deno", "dotnet", "fish", "gawk",
        "java", "ksh",    "lua",  "luajit",   "mksh", "nodejs", "node", "perl",   "php",  "pwsh",
        "pypy", "python", "R",    "ruby",     "sh",   "tclsh",  "zsh",  NULL};
    const char *slash = strrchr(executable, '/'), *name = slash ? slash + 1 : executable;
    for (const char *const *known = names; *known; known++) {
        size_t len = strlen(*known);
        if (!strncmp(name, *known, len) && (!name[len] || (name[len] >= '0' && name[len] <= '9')))
            return true;
    }
    return false;
}

static inline bool runs_own_code(const char *executable)
{
    static const char *const system_folders[] = {"/usr/",   "/bin/",  "/sbin/",      "/lib/",
                                                 "/lib64/", "/snap/", "/nix/store/", NULL};
    return is_interpreter(executable) || !starts_with_one_of(executable, system_folders) ||
           strstr(executable, "/node_modules/");
}

/* No sensor can read what these programs encrypt, so they are judged by their inputs. */
static inline bool encrypts_by_design(const char *executable)
{
    const char *slash = strrchr(executable, '/'), *name = slash ? slash + 1 : executable;
    return !strcmp(name, "ssh") || !strcmp(name, "dbclient") || !strcmp(name, "plink");
}
