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

static int check_pair(struct named_path output, struct named_path other)
{
    if (!is_same_file(output.path, other.path))
        return 0;
    return log_error(EINVAL, "%s %s would overwrite %s", output.role, output.path, other.role);
}

static int check_inputs(const struct watch_config *config, const char *trace,
                        struct named_path output)
{
    int err = check_pair(output, (struct named_path){"the trace", trace});
    /* --learn may replace a rule file that is in use. */
    for (size_t i = 0; !err && i < config->rules.paths.count && !text_equal(output.role, "--learn");
         i++)
        err = check_pair(output, (struct named_path){"a rule file", config->rules.paths.items[i]});
    return err;
}

int overwrite_check(const struct watch_config *config, const char *trace,
                    struct named_path other_output)
{
    const struct output_files outputs = config_output_files(config);
    int err = check_inputs(config, trace, other_output);
    for (size_t i = 0; !err && i < outputs.count; i++) {
        err = check_inputs(config, trace, outputs.items[i])
                  ?: check_pair(other_output, outputs.items[i]);
        for (size_t earlier = 0; !err && earlier < i; earlier++)
            err = check_pair(outputs.items[earlier], outputs.items[i]);
    }
    return err;
}
