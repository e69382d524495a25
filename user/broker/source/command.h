/* Gets a credential from what a command prints, as Vault's and 1Password's do. */
#pragma once

#include "broker/source/value.h"

struct event_base;

/* The handler is called exactly once. The source need not outlast this call. */
void command_fetch(struct event_base *events, const struct credential_source *source,
                   source_handler *handler, void *context);
/* Collects the processes that commands left behind, once those have ended. */
void commands_reap_strays(void);
