/*
 * The engine takes facts and rules, and gives alerts and summaries. It does no I/O and reads no
 * clock, so a replay of the same facts gives the same results. This header, alert.h and explain.h
 * are all that other modules need.
 *
 * Its folders, from the bottom up. Each includes only those before it:
 *
 *   common/        hashes, timers, rate limits, and the totals that decide a verdict
 *   credentials/   the credentials of a sandbox, and their homes
 *   destinations/  where a send goes, and which names for that place can be believed
 *   standing/      whether a destination excuses a credential's value
 *   marks/         what a mark is: its sources, and the hops that it took
 *   processes/     live processes, their programs and their ancestors
 *   sandbox/       what is known of one sandbox and its containers, and the context of one fact
 *   flow/          how reads set marks, and how marks move through channels
 *   detect/        runs the rules over facts and leaks
 *   incidents/     groups leaks, lets them wait, and writes the alerts
 *   exits/         judges each send, and so finds the leaks
 */
#pragma once

#include "engine/alert.h"
#include "rules/rules.h"

struct engine;

/* Where the results go. Either function may be NULL, and neither may feed or advance the engine. */
struct engine_handler {
    void (*alert)(const struct alert *alert, void *context);
    void (*summary)(const struct summary *summary, void *context);
    void *context;
};

struct engine *engine_new(const struct rules *rules, const struct engine_handler *handler);
void engine_free(struct engine **engine);
/*
 * Call it after feeding FACT_RULES. Raises what is pending under the old rules, which may be freed
 * once this returns.
 */
void engine_set_rules(struct engine *engine, const struct rules *rules);

/* FACT_END raises what is pending, then the final summary. */
void engine_feed(struct engine *engine, const struct fact *fact);
/*
 * Tells the engine that time has passed without a fact. This affects only when alerts are raised,
 * never what they say.
 */
void engine_advance(struct engine *engine, uint64_t time);
/* When engine_advance() next has something to do, or NEVER. */
uint64_t engine_deadline(const struct engine *engine);

/* A sensor sets more marks than the engine keeps. These tell which of its marks it may clear. */
bool engine_process_is_marked(const struct engine *engine, struct process_id process);
bool engine_channel_is_marked(const struct engine *engine, uint64_t channel);

typedef void credential_handler(const struct alert_credential *credential, void *context);

/*
 * Whether a FACT_SEND, not yet fed, holds a value that would raise an alert of medium severity or
 * more. It changes nothing, so enforcement can ask before it lets the bytes go.
 */
bool engine_send_is_leak(const struct engine *engine, const struct fact *fact);
/* The same, but calls the handler for each such value. Returns how many there are. */
size_t engine_list_leaks(const struct engine *engine, const struct fact *fact,
                         credential_handler *handler, void *context);
/*
 * Whether the allowlist has the host that a send asks a proxy for. If that host is an address, the
 * name that it was resolved from counts too.
 */
bool engine_allows_target(const struct engine *engine, const struct fact *fact);

/* How a value in a send was used. --learn and `explain` propose homes from this. */
enum value_use {
    USE_AT_HOME,
    USE_UNKNOWN_HOME, /* a login, and no home of the credential is certain */
    USE_CONTESTED,    /* a login, though the credential is known to authenticate elsewhere */
    USE_MISDIRECTED,  /* a login, at a host that cannot be a private server for it */
    USE_NO_LOGIN,     /* it is disguised, dumped or stolen, or is not where keys go */
};

struct sent_value {
    struct alert_credential credential;
    enum value_use use;
    struct alert_destination destination;
    const char *executable;
    const struct folders *folders;
    const struct home_rule *given; /* the entry of "homes" that makes this a home, or NULL */
};

typedef void value_handler(const struct sent_value *value, void *context);

/* Calls the handler for each value that a FACT_SEND, not yet fed, takes to the network. */
void engine_list_values(const struct engine *engine, const struct fact *fact,
                        value_handler *handler, void *context);

/* Whether allowing the name of a connect's or a send's peer would also allow its address. */
bool engine_peer_opens_by_name(const struct engine *engine, const struct fact *fact);

/* The name that a resolver vouches for, of the address that a connect or send goes to, or NULL. */
const char *engine_peer_name(const struct engine *engine, const struct fact *fact);

/* Hosts are as hosts_add() takes them. */
struct credential_homes {
    struct strings certain; /* from where it was found, and from the user's rules */
    struct strings likely;
    struct strings all;    /* those, and the homes and tenants of its kind that apply to it */
    struct strings places; /* where it authenticates; may hold USUAL_PLACES */
};

/* Works before the sandbox's first program has started, and takes directory for where it will. */
void engine_find_homes(const struct engine *engine, const char *sandbox_id, const char *directory,
                       fingerprint_t fingerprint, struct credential_homes *homes);
void credential_homes_free(struct credential_homes *homes);

/*
 * Calls the handler for a sandbox's first credentials, up to a limit. Returns how many more the
 * sandbox has.
 */
size_t engine_list_credentials(const struct engine *engine, const char *sandbox_id, size_t limit,
                               credential_handler *handler, void *context);
