#include "pipeline/common/config.h"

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
