/*
 * The names of headers, parameters and fields that matter for every kind, beside its own `places`.
 * The engine tests for them, so redaction must keep them. Each list has glob_text() patterns, and
 * ends in NULL.
 */
#pragma once

#include "rules/lists.h"

/* Whatever a client might call a key. */
extern const char *const key_names[];
/* The names that say no more than "this is a credential". They log in at any built-in home. */
extern const char *const login_names[];
/* The same, outside a body. There, a "key" is often what something is stored under. */
extern const char *const head_login_names[];

/* Object stores keep these with the object, for anyone to read. */
#define METADATA_HEADERS "x-*-meta-*"
