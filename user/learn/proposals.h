/* The homes that --learn proposes: which credential logged in at which host. */
#pragma once

#include "base/json.h"
#include "learn/needs.h"

struct proposals;

struct proposals *proposals_new(void);
void proposals_free(struct proposals **proposals);

void proposals_add_value(struct proposals *proposals, const struct sent_value *value);
/* Call it for each alert of medium severity or more. host is NULL if it cannot be listed. */
void proposals_add_alert(struct proposals *proposals, const struct alert *alert, const char *host);

/*
 * Leaves out each host with an alert that no proposal would end. Then adds the entries of "homes"
 * to a JSON list, those with a warning first, and a note on each login that gets none.
 */
void proposals_decide(struct proposals *proposals, struct needs *needs, cJSON *homes,
                      struct strings *notes);
