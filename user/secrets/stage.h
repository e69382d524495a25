/*
 * The secrets stage turns events into facts. It is the only part of credtrace that keeps values:
 * it learns them, confirms matches, and redacts all text, so that nothing after it can leak one.
 */
#pragma once

#include "base/buffer.h"
#include "enforce/enforcer.h"
#include "facts/fact.h"
#include "rules/rules.h"
#include "sensor/sensor.h"

#define FINGERPRINT_KEY_SIZE 32

struct stage;

struct stage_options {
    const struct rules *rules;
    struct sensor *sensor;
    const uint8_t *fingerprint_key; /* or NULL for a random one */
    /* The one sandbox of `run` or a CI job. NULL takes sandboxes from cgroups. */
    const char *sandbox;
    const char *sandbox_type;
    bool has_runner; /* an unwatched CI runner starts the sandbox's steps: see stage/step.h */
    fact_handler *handler;
    struct enforcer *enforcer; /* or NULL */
    /* With enforcement: whether a send that the sensor holds back must not arrive. Else NULL. */
    bool (*is_leak)(const struct fact *send, void *context);
    /* Comes with is_leak: whether the host that a send names to a proxy is allowed. */
    bool (*allows_target)(const struct fact *send, void *context);
    bool masks_output; /* the sandbox's output goes through a masker: see mask.h */
    bool keeps_labels; /* for stage_reveal_host() */
    void *context;
};

/* Tells the sensor what to look out for. Keeps this process out of core dumps. */
int stage_new(struct stage **out, const struct stage_options *options);
void stage_free(struct stage **stage);
/* The old rules may be freed once this returns. */
void stage_set_rules(struct stage *stage, const struct rules *rules);

/*
 * Before the watch: learns a command's environment and arguments, and the catalogue's files under
 * its $HOME and directory. Reads no file that the given user could not.
 */
void stage_prepare(struct stage *stage, const struct strings *environment, char *const *args,
                   const char *directory, uid_t uid, gid_t gid);
/* Once the sensor has started: learns the processes, environments and sockets already there. */
void stage_survey(struct stage *stage);

/* Returns the channel that the event put something in, as facts name it, or 0. */
uint64_t stage_handle(struct stage *stage, const struct event *event);
/*
 * Call when the sensor is drained, with the CLOCK_BOOTTIME read before the drain. Reports losses
 * and whatever has waited long enough. Returns the time that no later fact will precede.
 */
uint64_t stage_tick(struct stage *stage, uint64_t boottime);
/* Reports everything that is still waiting. */
void stage_finish(struct stage *stage);

/*
 * After that, for --learn: a host of a fact with its hidden labels put back, to free. NULL if they
 * hold a secret that has been learned since, or were hidden for more than their looks.
 */
char *stage_reveal_host(const struct stage *stage, const char *host);

fingerprint_t fingerprint_of(const uint8_t key[FINGERPRINT_KEY_SIZE], const char *value,
                             size_t len);
