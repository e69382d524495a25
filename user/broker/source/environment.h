/* Finds the credentials among this process's own variables. */
#pragma once

#include "rules/rules.h"

typedef ARRAY(struct credential_source) source_list;

/* The kind of the credential in a variable: by its value, by its name, or else "generic". */
const char *variable_kind(const struct rules *rules, const char *name, const char *value);
/*
 * Appends a source for each variable whose whole value is a secret, or that a grant names. What the
 * rules' own sources fill or log in with is left out.
 */
void environment_list_sources(const struct rules *rules, source_list *sources);
