/* Tells values that could be secrets from those that only stand where one would. */
#pragma once

#include "base/slice.h"
#include "rules/rules.h"

/* Such as "${TOKEN}", "<your key>", "changeme", "true" or "xxxxxxxx". */
bool is_placeholder(const struct rules *rules, struct slice value);
bool is_path(struct slice value);
/* Words with separators, like the name of a resource or a passphrase. */
bool is_words(struct slice value);
/* Long and varied enough that ordinary data will not hold a part of it. */
bool is_scannable(struct slice value);
/* The same for a value that is too short for that, and so is matched only whole. */
bool is_scannable_whole(struct slice value);
