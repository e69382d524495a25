#include "pipeline/common/config.h"

#include <sys/stat.h>

#include "base/log.h"

struct output_files config_output_files(const struct watch_config *config)
{
    const struct named_path all[] = {
        {"--json", config->output.json},
        {"--record", config->record},
        {"--log", config->output.log},
        {"--learn", config->learn},
    };
    _Static_assert(ARRAY_SIZE(all) <= OUTPUT_FILES_MAX, "raise OUTPUT_FILES_MAX");
    struct output_files given = {0};
    for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
        if (all[i].path)
            given.items[given.count++] = all[i];
    }
    return given;
}

int state_directory_make(const char *path)
{
    if (mkdir(path, 0700) && errno != EEXIST)
        return log_errno(errno, "cannot create state directory %s", path);
    return 0;
}
