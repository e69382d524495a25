/* Parts of rule files, as `explain` and --learn write them from what watched code did. */
#pragma once

#include "base/json.h"
#include "engine/alert.h"

/*
 * A rule pattern that matches this text and little else, to free. Wildcards and unprintable bytes
 * in the text become '?'.
 */
char *pattern_for(const char *text);
/* Each adds a member to a JSON object, unless the text or the list is empty. */
void add_pattern(cJSON *object, const char *key, const char *text);
void add_array(cJSON *object, const char *key, const struct strings *values);
/* Like add_array(), but a lone value stands for itself. */
void add_list(cJSON *object, const char *key, const struct strings *values);
/* Sorts the texts, and drops those that repeat. */
void sort_once(struct strings *texts);

/* "host:port", to free. */
char *endpoint_text(const char *host, uint16_t port);
/* Where a value stood, as "places" spells it, to free. NULL if that has no name. */
char *place_text(const struct alert_credential *credential);
/* An entry of "homes" that names this credential alone, and has no hosts yet. */
cJSON *home_entry_new(const struct alert_credential *credential, const struct folders *folders);
