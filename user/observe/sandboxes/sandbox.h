/* One sandbox. Any part of the observer may read it, but only this folder writes to it. */
#pragma once

#include "observe/sandboxes/settings.h"
#include "secrets/vault/secret_set.h"

/* What a sandbox's first program began with. Watched code cannot add to it. */
struct sandbox_setup {
    bool is_taken;
    bool is_provisional; /* it is a launcher's, and the first real program's will replace it */
    uint64_t time;
    char *home;
    char *project; /* the folder that it started in, or that folder's repository, or "" */
    bool project_is_repository;
    char *search_path;              /* its PATH, with a colon before and after */
    struct strings proxies;         /* "host:port" */
    uint16_t container_engine_port; /* of an engine that it reaches over TCP, or 0 */
    struct setting_list settings;
    struct setting_list step_settings; /* of a CI job's latest step */
    bool runner_masks_values;          /* a CI runner hides what follows "::add-mask::" */
    struct name_service *name_service;
};

struct observed_sandbox {
    struct sandboxes *owner;
    char *id;
    char *type;
    char *cgroup;    /* the path of its topmost cgroup, or NULL */
    uint64_t serial; /* unlike the id, it is never used for a later sandbox */
    bool output_is_exit;
    bool is_announced; /* FACT_SANDBOX has been reported */

    struct sandbox_setup setup;
    bool is_sealed; /* the set-up is over: what is learned now may come from watched code */

    struct strings secret_mounts; /* the files and folders where its containers have secrets */
    struct secret_set *secrets;
    uint64_t epoch;        /* see sandbox_begin_epoch() */
    uint64_t last_learned; /* see sandbox_note_learned() */

    /* For telling when it has ended. The times are CLOCK_BOOTTIME. */
    bool had_exit; /* since it was last found to be populated */
    uint64_t check_due;
    uint64_t empty_since; /* or 0 */
};

/* A part of the path at which the kubelet has a pod's Secrets on the host. */
#define KUBELET_SECRETS "/volumes/kubernetes.io~secret/"

/* Makes the files at or below a path credential files. */
void sandbox_add_secret_mount(struct observed_sandbox *sandbox, const char *path);
/* Reports FACT_SANDBOX, again if the set-up has changed. */
void sandbox_announce(struct observed_sandbox *sandbox);
/* Reports FACT_SANDBOX_END, and frees the sandbox. */
void sandbox_end(struct observed_sandbox *sandbox);
void sandbox_set_sealed(struct observed_sandbox *sandbox, bool is_sealed);
/*
 * Gives the sandbox an epoch that no sandbox has had. Caches of what a variable or a file holds are
 * keyed by epoch, so call this when a secret is evicted, or the rules or settings change.
 */
void sandbox_begin_epoch(struct observed_sandbox *sandbox);
/* Gives last_learned a new value, so that text which was redacted earlier is looked at again. */
void sandbox_note_learned(struct observed_sandbox *sandbox);

/* An event has come from the sandbox, so it is not empty. */
void sandbox_note_event(struct observed_sandbox *sandbox);
/* One of its processes has exited, so it may be. */
void sandbox_note_exit(struct observed_sandbox *sandbox);
