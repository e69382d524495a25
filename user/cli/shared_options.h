/* The options that several subcommands share. Parsing them fills one configuration. */
#pragma once

#include "cli/options.h"
#include "pipeline/common/config.h"

#define DEFAULT_RUNTIME_DIRECTORY "/run/credtrace"

#define FAIL_ON_HELP                                                                         \
    "exit 123 on an alert of at least this severity (low, medium, high, critical), or with " \
    "'inconclusive' unless the verdict is clean; 'high,inconclusive' takes both"

option_parser option_fail_on; /* struct fail_on */

extern const struct option_spec rule_options[];    /* --rules, --allow, --secret-env */
extern const struct option_spec output_options[];  /* --json, --events, --syslog, --log and more */
extern const struct option_spec watch_options[];   /* --sensor, --record, --sandbox, --enforce */
extern const struct option_spec daemon_options[];  /* --metrics, --heartbeat */
extern const struct option_spec broker_options[];  /* --broker, --pass */
extern const struct option_spec key_options[];     /* --fingerprint-key, --state-dir */
extern const struct option_spec control_options[]; /* --runtime-dir */

/* Returns the configuration that parsing has filled. The caller frees it with the next function. */
struct watch_config shared_options_take(void);
void shared_options_free(struct watch_config *config);
