/* Sandboxes: which one a cgroup belongs to, how it was set up, and when it has ended. */
#pragma once

#include "observe/names/search_list.h"
#include "observe/stage/settings.h"
#include "observe/stage/state.h"

#define SANDBOXES_MAX 4096

struct sandbox {
    char *id;
    char *type;
    char *cgroup; /* the path of its topmost cgroup, or NULL */
    uint64_t serial;
    bool output_is_exit;
    bool announced;
    bool had_exit;        /* since it was last found to be populated */
    uint64_t check_due;   /* CLOCK_BOOTTIME, as is the next */
    uint64_t empty_since; /* or 0 */

    /* Its set-up: what its first process began with. Watched code cannot add to it. */
    bool configured;
    bool provisional; /* it is a launcher's, and the first program's will replace it */
    char *home;
    char *
        project; /* the folder that it started in, or that folder's repository; "" if it has none */
    bool project_is_repository;
    char *search_path;              /* its PATH, with a colon before and after */
    struct strings proxies;         /* "host:port" */
    uint16_t container_engine_port; /* if DOCKER_HOST names one over TCP; it is a proxy too */
    struct setting_list settings;
    struct setting_list step_settings; /* of a CI job's latest step */
    uint64_t set_up_time;
    bool masks_output; /* a CI runner hides what follows "::add-mask::" */
    ARRAY(struct address) resolvers;
    uint64_t resolvers_read;
    struct search_list search;
    struct table *hosts; /* its hosts file: from an address to names that are yet to be reported */

    /* The vault's. What was worked out under another epoch may name secrets that are gone. */
    struct table *kept;
    struct table *recent;
    uint64_t epoch;
    uint64_t last_learned; /* a serial, which is new with each credential that it is told of */
    uint64_t evictions;    /* these three since the last report */
    uint64_t crowded;
    uint64_t unlearned;
    uint64_t learning_until; /* CLOCK_BOOTTIME: how far it has drawn on its rate of new tokens */
};

void sandboxes_init(struct observer *observer);
struct sandbox *sandbox_of(struct observer *observer, uint64_t cgroup);
/* By what /proc says now. NULL if the process is gone. */
struct sandbox *sandbox_of_process(struct observer *observer, pid_t pid);
struct sandbox *sandbox_named(struct observer *observer, const char *id);
void sandbox_forget_set_up(struct observer *observer, struct sandbox *sandbox);
void sandbox_announce(struct observer *observer, struct sandbox *sandbox);
void sandbox_follow_rules(struct observer *observer, struct sandbox *sandbox);
void sandboxes_end_empty(struct observer *observer, uint64_t boottime);

/* setup.c */
/* Takes the set-up from a process, whose environment is NUL-separated. */
void sandbox_set_up(struct observer *observer, struct sandbox *sandbox, pid_t pid,
                    const char *environment, size_t len);
/* Takes the settings and proxies from the variables that a CI runner has given to a step. */
void sandbox_set_up_step(struct observer *observer, struct sandbox *sandbox,
                         const char *environment, size_t len);
bool sandbox_has_proxy_on(const struct sandbox *sandbox, uint16_t port);

/* name_service.c */
void sandbox_read_name_service(struct observer *observer, struct sandbox *sandbox, pid_t pid,
                               const char *environment, size_t len);
bool sandbox_trusts_resolver(const struct actor *actor, uid_t uid, const struct address *address);
/* Reports what the hosts file calls an address, the first time that it is used. */
void sandbox_name_address(const struct actor *actor, const struct address *address);
/* Whether libc can answer for a name without asking a resolver. */
bool sandbox_hosts_file_has(const struct sandbox *sandbox, const char *name);
/* Lets an enforcing sensor through to the hosts file's addresses for allowed names. */
void sandbox_open_hosts(struct observer *observer, const struct sandbox *sandbox);
