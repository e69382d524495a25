/*
 * Turns the answer to a lookup into FACT_NAME: it gives an address a name, and that name's other
 * forms under the sandbox's search domains.
 */
#pragma once

#include "observe/sandboxes/actor.h"

/* A DNS message from a resolver that the sandbox trusts. */
void answer_by_dns(const struct actor *actor, const char *message, size_t len);
/*
 * asked is what a program gave to libc or systemd-resolved. Neither says under which search domain
 * it found the name.
 */
void answer_by_library(const struct actor *actor, const char *asked, const struct address *address);
/* For EVENT_NAME. */
void answer_by_libc(const struct actor *actor, const struct event *event);

/* A name without the search domain at its end, redacted. NULL if it ends in none. */
const char *name_without_search_domain(const struct actor *actor, const char *name, size_t len);
