#include "pipeline/common/overwrite.h"

#include "base/inode.h"
#include "base/log.h"
#include "base/text.h"

/* Whether two paths would name the same file, which does not exist yet. */
static bool has_same_place(const char *a, const char *b)
{
    _cleanup_free_ char *one = xformat("%.*s.", (int)(path_basename(a) - a), a);
    _cleanup_free_ char *other = xformat("%.*s.", (int)(path_basename(b) - b), b);
    struct stat first, second;
    return text_equal(path_basename(a), path_basename(b)) && !stat(one, &first) &&
           !stat(other, &second) && is_same_inode(&first, &second);
}

/* Only regular files count, since several outputs can share a stream or a device. */
static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (!a || !b || text_equal(a, "-") || text_starts_with(a, "/dev/std"))
        return false;
    if (stat(a, &first))
        return has_same_place(a, b);
    return S_ISREG(first.st_mode) && !stat(b, &second) && is_same_inode(&first, &second);
}

static int check_against(const struct named_path *outputs, size_t count, struct named_path other)
{
    for (const struct named_path *output = outputs; output < outputs + count; output++) {
        if (is_same_file(output->path, other.path))
            return log_error(EINVAL, "%s %s would overwrite %s", output->role, output->path,
                             other.role);
    }
    return 0;
}

int overwrite_check(const struct watch_config *config, const char *trace,
                    struct named_path other_output)
{
    const struct named_path outputs[] = {other_output,
                                         {"--json", config->output.json},
                                         {"--record", config->record},
                                         {"--log", config->output.log},
                                         {"--learn", config->learn}};
    const size_t count = ARRAY_SIZE(outputs);

    int err = check_against(outputs, count, (struct named_path){"the trace", trace});
    for (size_t i = 1; i < count; i++)
        err = err ?: check_against(outputs, i, outputs[i]);
    /* --learn may replace a rule file that is in use, so it is left out of this check. */
    array_each(path, &config->rules.paths)
        err = err ?: check_against(outputs, count - 1, (struct named_path){"a rule file", *path});
    return err;
}
