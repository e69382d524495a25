/* Parts of rule files, as `explain` and --learn write them from what watched code did. */
#pragma once

#include "base/json.h"
#include "engine/alert.h"

/*
 * A pattern for just this text, to free. '?' stands in for wildcards, and for all that a terminal
 * acts on.
 */
char *pattern_for(const char *text);
/* Each adds nothing where there is nothing to add. */
void add_pattern(cJSON *object, const char *key, const char *text);
void add_list(cJSON *object, const char *key, const struct strings *values);

/* "host:port", to free. */
char *endpoint_text(const char *host, uint16_t port);
/* Where a value stood, as "places" spells it, to free. NULL if that has no name. */
char *place_text(const struct alert_credential *credential);
/* An entry of "homes" that names this credential alone, and has no hosts yet. */
cJSON *home_entry_new(const struct alert_credential *credential, const struct folders *folders);
