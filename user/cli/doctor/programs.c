/* Finds the executables behind a command, through PATH, #! lines and npm's launcher scripts. */
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/doctor/command_files.h"
#include "pipeline/run/launch.h"

/* Linux's limits on the length of a #! line, and on how many it follows in a row. */
#define FIRST_LINE_MAX 256
#define INTERPRETERS_MAX 5
#define MANIFEST_MAX (1 << 20)
#define PACKAGE_DEPTH 4

static char *find_executable(const struct caller *caller, const char *name)
{
    _cleanup_free_ char *copy = xstrdup(name);
    _cleanup_free_ char *path =
        launch_find_executable(&(struct launch){.args = (char *[]){copy, NULL}, .caller = *caller});
    return path ? realpath(path, NULL) : NULL;
}

static int read_first_line(const char *path, char line[FIRST_LINE_MAX])
{
    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t len = fd < 0 ? -1 : pread(fd, line, FIRST_LINE_MAX - 1, 0);
    line[MAX(len, 0)] = '\0';
    line[strcspn(line, "\n")] = '\0';
    return len < 0 ? -errno : 0;
}

static bool is_elf(const char *line)
{
    return text_starts_with(line, "\177ELF");
}

/*
 * The interpreter that a #! line names, skipping `env` with its options and assignments. A script
 * without a #! line is run by the shell.
 */
static const char *interpreter_of(char *line)
{
    char *rest;
    const char *word = text_starts_with(line, "#!") ? strtok_r(line + 2, " \t", &rest) : NULL;
    if (word && text_equal(path_basename(word), "env")) {
        do {
            word = strtok_r(NULL, " \t", &rest);
        } while (word && (*word == '-' || strchr(word, '=')));
    }
    return word ?: "/bin/sh";
}

/* Looks for FOLDER/ending in the file's folder and then in each above it. Returns it, to free. */
static char *find_above(const char *file, const char *ending)
{
    for (const char *end = strrchr(file, '/'); end; end = memrchr(file, '/', end - file)) {
        _cleanup_free_ char *path = xformat("%.*s/%s", (int)(end - file), file, ending);
        if (access(path, F_OK) == 0)
            return take_ptr(path);
    }
    return NULL;
}

static void add_native(const char *package, const char *name, struct strings *programs)
{
    for (int depth = 0; depth <= PACKAGE_DEPTH; depth++) {
        _cleanup_free_ char *pattern = xformat("%s/%.*s%s", package, 2 * depth, "*/*/*/*/", name);
        glob_t found;
        if (glob(pattern, 0, NULL, &found))
            continue;
        for (size_t i = 0; i < found.gl_pathc; i++) {
            char line[FIRST_LINE_MAX];
            _cleanup_free_ char *path = realpath(found.gl_pathv[i], NULL);
            if (path && read_first_line(path, line) == 0 && is_elf(line))
                strings_add_once(programs, path);
        }
        globfree(&found);
    }
}

/*
 * Finds the native program that an npm launcher script starts. Such a package lists one optional
 * dependency for each platform, and npm installs the one that fits. The executable in that
 * dependency has the command's name.
 */
static void add_launched(const char *script, const char *command, struct strings *programs)
{
    _cleanup_free_ char *path = find_above(script, "package.json");
    _cleanup_(buffer_free) struct buffer text = {0};
    _cleanup_(json_free) cJSON *manifest = NULL;
    if (!path || buffer_read_file(&text, path, MANIFEST_MAX) ||
        json_parse(&manifest, buffer_text(&text), text.len, NULL))
        return;

    _cleanup_free_ char *name = xmemdup(command, strcspn(command, "."));
    const cJSON *dependencies = json_get(manifest, "optionalDependencies"), *dependency;
    cJSON_ArrayForEach(dependency, dependencies) {
        _cleanup_free_ char *ending = xformat("node_modules/%s", dependency->string ?: "");
        _cleanup_free_ char *package = dependency->string ? find_above(script, ending) : NULL;
        if (package)
            add_native(package, name, programs);
    }
}

int command_find_programs(const struct caller *caller, const char *command,
                          struct strings *programs)
{
    char line[FIRST_LINE_MAX];
    const char *name = command;
    for (int depth = 0; depth <= INTERPRETERS_MAX; depth++) {
        _cleanup_free_ char *path = find_executable(caller, name);
        if (!path)
            return depth ? log_error(ENOENT, "cannot find %s, the command's interpreter", name)
                         : log_error(ENOENT, "cannot find the command; give its name or its path");
        int err = read_first_line(path, line);
        if (err)
            return log_errno(err, "cannot read %s", path);
        if (is_elf(line)) {
            strings_add_once(programs, path);
            return 0;
        }
        if (!depth)
            add_launched(path, path_basename(command), programs);
        name = interpreter_of(line);
    }
    return log_error(ELOOP, "the command's #! lines lead to no executable");
}
