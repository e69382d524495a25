/* What the user asks of a watch. Strings are borrowed, and NULL means that an option is not given.
 */
#pragma once

#include "output/output.h"
#include "pipeline/common/findings.h"
#include "pipeline/common/ruleset.h"
#include "sensor/loader.h"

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
    uint64_t heartbeat; /* becomes the output's in a daemon */

    enum sensor_choice sensor;
    enum hook_choice hooks;
    const char *sandbox;
    const char *host_name;
    bool enforce;
    bool dry_run;
    bool broker;
    struct strings pass; /* the variables and files that the broker leaves real */

    const char *fingerprint_key;
    const char *state_directory;
    const char *runtime_directory;
};

/* With --broker the sandbox has no network of its own, so --enforce only masks its output. */
static inline bool config_filters_in_kernel(const struct watch_config *config)
{
    return config->enforce && !config->broker;
}

/* Whether anything is really denied or masked. */
static inline bool config_blocks(const struct watch_config *config)
{
    return config->enforce && !config->dry_run;
}

struct named_path {
    const char *role; /* "--json", "the trace" */
    const char *path;
};

#define OUTPUT_FILES_MAX 8

struct output_files {
    struct named_path items[OUTPUT_FILES_MAX];
    size_t count;
};

/*
 * The files that the options name as outputs, with "-" if that was given. Whatever checks, opens or
 * hands over such files goes by this list.
 */
struct output_files config_output_files(const struct watch_config *config);
/* Does nothing if it exists. Errors are logged. */
int state_directory_make(const char *path);
