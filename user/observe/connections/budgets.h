/* Each sandbox's budget for unpacking. A connection can outlive its sandbox, so it holds its own.
 */
#pragma once

#include "base/table.h"
#include "protocols/content.h"

struct table *budgets_new(void);
/* Finds or makes the budget of the sandbox with that serial. Each hold needs a release. */
struct content_budget *budget_hold(struct table *budgets, uint64_t sandbox);
void budget_release(struct content_budget **budget);
