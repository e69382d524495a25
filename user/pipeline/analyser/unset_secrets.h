/*
 * The names that --secret-env gives and no variable has. Such a name is likely mistyped, and then
 * the secret that was meant is not being watched.
 */
#pragma once

#include "base/array.h"
#include "facts/fact.h"

/* Lists the names in the flags that the command's environment lacks, and warns of each. */
void unset_secrets_find(struct strings *unset, const struct strings *flags,
                        const struct strings *environment);
/* A name leaves the list when a secret is learned from it, as after an `export` in a script. */
void unset_secrets_add_fact(struct strings *unset, const struct fact *fact);
/* The name as messages may show it: "…" if it looks like a secret's value, given by mistake. */
const char *unset_secret_shown(const char *name);
