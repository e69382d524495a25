/* A lookup's answer gives an address a name, and that name's other forms under the search list. */
#pragma once

#include "observe/stage/state.h"

/* name is the question that the name server answered, with any search domain in it. */
void answer_by_dns(const struct actor *actor, const char *name, size_t len,
                   const struct address *address);
/* asked is what a program gave to libc or systemd-resolved, which do not say where they found it.
 */
void answer_by_library(const struct actor *actor, const char *asked, const struct address *address);
