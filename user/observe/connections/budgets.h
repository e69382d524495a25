/*
 * Each sandbox's budget for unpacking. A connection can outlive its sandbox, so budgets are counted
 * references.
 */
#pragma once

#include "protocols/content.h"

struct budgets;

struct budgets *budgets_new(void);
/* Release every budget first. */
void budgets_free(struct budgets **budgets);
/* Finds or makes the budget of the sandbox with that serial. Each hold needs a release. */
struct content_budget *budget_hold(struct budgets *budgets, uint64_t sandbox);
void budget_release(struct content_budget **budget);
