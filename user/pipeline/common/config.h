/* What the user asks of a watch. Strings are borrowed, and NULL means that an option is not given.
 */
#pragma once

#include "output/output.h"
#include "pipeline/common/findings.h"
#include "pipeline/common/ruleset.h"

enum sensor_choice {
    SENSOR_AUTO,
    SENSOR_EBPF,
    SENSOR_PRELOAD,
};

struct watch_config {
    struct rule_sources rules;

    struct output_options output;
    struct fail_on fail_on;
    const char *learn;
    const char *record;

    enum sensor_choice sensor;
    const char *sandbox;
    bool enforce;

    const char *fingerprint_key;
    const char *state_directory;
    const char *runtime_directory;
};
