/* The index of the catalogue's shapes, behind rules_token_at() and rules_next_token(). */
#pragma once

#include "rules/rules.h"

struct token_index *token_index_new(const struct rules *rules);
void token_index_free(struct token_index **index);
