/*
 * Tests on a value alone: whether it is a placeholder, a path or words, and whether it is
 * distinctive enough to scan traffic for.
 */
#pragma once

#include "base/slice.h"
#include "rules/rules.h"

/* Such as "${TOKEN}", "<your key>", "changeme", "true" or "xxxxxxxx". */
bool is_placeholder(const struct rules *rules, struct slice value);
bool is_path(struct slice value);
/* Words with separators, like the name of a resource or a passphrase. */
bool is_words(struct slice value);
/*
 * Whether the value is long and varied enough that ordinary data will not hold a part of it by
 * chance.
 */
bool is_scannable(struct slice value);
/* Like is_scannable(), for a value shorter than MATCH_LEN. Such a value is matched only whole. */
bool is_scannable_whole(struct slice value);
