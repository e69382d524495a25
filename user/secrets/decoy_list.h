/*
 * The file by which `credtrace audit`, inside a brokered sandbox, tells decoys from real secrets.
 * Each line is the hash of one decoy.
 */
#pragma once

#include "base/slice.h"

#define DECOY_LIST_PATH "/run/credtrace-broker/decoys"

void decoy_list_add(struct buffer *list, struct slice decoy);
bool decoy_list_has(const struct buffer *list, struct slice value);
