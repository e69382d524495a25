/* The engine: a pure function of facts and rules. It does no I/O and has no clock. */
#pragma once

#include "engine/alert.h"
#include "rules/rules.h"

struct engine;

/* Either function may be NULL. Neither may feed or advance the engine. */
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
/* Time passes with no fact. Calling this or not changes when alerts come, never what they say. */
void engine_advance(struct engine *engine, uint64_t time);
/* When engine_advance() next has something to do, or NEVER. */
uint64_t engine_deadline(const struct engine *engine);

/* A sensor marks generously. These tell it what it may forget. */
bool engine_process_is_marked(const struct engine *engine, struct process_id process);
bool engine_channel_is_marked(const struct engine *engine, uint64_t channel);

/*
 * Whether a FACT_SEND, not yet fed, holds a value that would raise an alert of medium severity or
 * more. It changes nothing, so enforcement can ask before it lets the bytes go.
 */
bool engine_send_is_leak(const struct engine *engine, const struct fact *fact);
/* Whether the host that a send names to a proxy is allowed. An address also goes by its name. */
bool engine_allows_target(const struct engine *engine, const struct fact *fact);

enum value_use {
    USE_AT_HOME,
    USE_UNKNOWN_HOME, /* a login, and no home of the credential is certain */
    USE_CONTESTED,    /* a login, though the credential is known to authenticate elsewhere */
    USE_MISDIRECTED,  /* a login, at a host that cannot be a private server of its own */
    USE_NO_LOGIN,     /* it is disguised, dumped or stolen, or stands where no key does */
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

/* Shows each value that a FACT_SEND, not yet fed, takes to the network. */
void engine_list_values(const struct engine *engine, const struct fact *fact,
                        value_handler *handler, void *context);

/* Whether an allowlist that has the name of a connect's or a send's peer opens its address. */
bool engine_peer_opens_by_name(const struct engine *engine, const struct fact *fact);

/* The name that a resolver vouches for, of the address that a connect or send goes to, or NULL. */
const char *engine_peer_name(const struct engine *engine, const struct fact *fact);

typedef void credential_handler(const struct alert_credential *credential, void *context);

/* Shows a sandbox's first credentials, up to a limit. Returns how many more it holds. */
size_t engine_list_credentials(const struct engine *engine, const char *sandbox_id, size_t limit,
                               credential_handler *handler, void *context);
