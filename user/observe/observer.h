/*
 * The observer turns a sensor's events into facts. It learns secrets, finds them in what processes
 * write, and redacts all text, so that nothing after it can leak a value. It judges nothing.
 *
 * Each folder is one part with its own state, and uses only the parts above it in this list:
 *
 *   common/       what all parts share: the rules, the vault, the clock, the sink for facts
 *   sandboxes/    which sandbox a process is in, and how that was set up
 *   containers/   which container it is in, and what the engine calls that
 *   credentials/  learning a secret, and finding its homes
 *   files/        credential files, and the origins of other secrets
 *   sightings/    searching written bytes for secrets
 *   tasks/        processes: forks, execs, environments and inputs
 *   names/        host names, and the answers to lookups
 *   connections/  writes to sockets, pipes and files; TLS, HTTP and DNS
 */
#pragma once

#include "base/buffer.h"
#include "facts/fact.h"
#include "observe/common/egress.h"
#include "observe/common/listener.h"
#include "rules/rules.h"
#include "secrets/vault.h"
#include "sensor/sensor.h"

struct observer;

struct observer_options {
    const struct rules *rules;
    struct sensor *sensor;
    const uint8_t *fingerprint_key; /* or NULL for a random one */
    /* The one sandbox of `run` or a CI job. NULL takes sandboxes from cgroups. */
    const char *sandbox;
    const char *sandbox_type;
    bool has_runner; /* an unwatched CI runner starts the sandbox's steps: see tasks/ci_steps.h */
    bool follows_containers; /* see containers/followed.h */
    fact_handler *handler;
    const struct egress_control *egress; /* NULL unless the watch enforces */
    bool masks_output; /* the sandbox's output goes through a masker: see mask.h */
    bool is_brokered;  /* all traffic is read from observer_tapped() */
    bool keeps_labels; /* for observer_reveal_host() */
    void *context;
};

/* Tells the sensor what to look out for. Keeps this process out of core dumps. */
int observer_new(struct observer **out, const struct observer_options *options);
void observer_free(struct observer **observer);
/* The old rules may be freed once this returns. */
void observer_set_rules(struct observer *observer, const struct rules *rules);

/*
 * Before the watch: learns a command's environment and arguments, and the catalogue's files under
 * its $HOME and directory. Reads no file that the given user could not.
 */
void observer_prepare(struct observer *observer, const struct strings *environment,
                      char *const *args, const char *directory, uid_t uid, gid_t gid);
/*
 * For the broker, before observer_prepare(). That then also reads the files which it otherwise
 * leaves until they are opened, since a decoy must be in place by then. The listener may be NULL.
 */
void observer_listen(struct observer *observer, const struct discovery_listener *listener);
/*
 * Learns a value that the broker vouches for: a decoy, or a token that a server has issued. Of the
 * finding, only the value and its random part count. A value that is known stays as it is.
 * lease is as given to tapped_begin_lease(), or 0.
 */
void observer_add_credential(struct observer *observer, uint64_t lease,
                             const struct finding *finding,
                             const struct credential_fact *description);
/* Reports that --pass lets a known secret into the sandbox. */
void observer_pass_credential(struct observer *observer, fingerprint_t fingerprint);
/* Once the sensor has started: learns the processes, environments and sockets already there. */
void observer_survey(struct observer *observer);

/* Returns the channel that the event put something in, as facts name it, or 0. */
uint64_t observer_handle(struct observer *observer, const struct event *event);
/*
 * Call when the sensor is drained, with the CLOCK_BOOTTIME read before the drain. Reports losses
 * and whatever has waited long enough. Returns the time that no later fact will precede.
 */
uint64_t observer_tick(struct observer *observer, uint64_t boottime);
/* Reports everything that is still waiting. */
void observer_finish(struct observer *observer);

/*
 * For --learn, after observer_finish(): a host of a fact with its hidden labels put back, to free.
 * NULL if the labels hold a secret that has been learned since, or were hidden for another reason
 * than looking random.
 */
char *observer_reveal_host(const struct observer *observer, const char *host);

/* For the broker: see connections/tapped.h. NULL unless the sandbox is brokered. */
struct tapped *observer_tapped(const struct observer *observer);
/* For a masker. It lasts as long as the observer. */
const struct vault *observer_vault(const struct observer *observer);
/* Tells options.egress again of each container, and each entry in the sandboxes' hosts files. */
void observer_repeat_findings(struct observer *observer);
