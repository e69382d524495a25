/* Works out which bytes of a prompt to overwrite, so that it holds some secrets no longer. */
#pragma once

#include "base/slice.h"
#include "broker/tap/records.h"
#include "observe/common/fingerprints.h"
#include "secrets/vault.h"

typedef ARRAY(struct mask_range) mask_ranges;

/*
 * Appends the ranges. The prompt keeps its length, and stays valid JSON and UTF-8 if it was.
 * Returns false if that cannot be done, as when one of the secrets is in an archive.
 */
bool mask_find_ranges(const struct vault *vault, struct slice prompt,
                      const struct fingerprints *secrets, mask_ranges *ranges);
