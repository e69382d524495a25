#include "observe/connections/budgets.h"

#include "base/table.h"

struct budgets {
    struct table *by_sandbox;
};

struct held_budget {
    struct content_budget budget;
    struct budgets *budgets;
    uint64_t sandbox;
    size_t holders;
};

struct budgets *budgets_new(void)
{
    struct budgets *budgets = xalloc(sizeof(*budgets));
    /* The holders point into this table and bound it, so it must never evict. */
    budgets->by_sandbox = table_new(SIZE_MAX, free);
    return budgets;
}

void budgets_free(struct budgets **budgets)
{
    struct budgets *taken = take_ptr(*budgets);
    if (!taken)
        return;
    table_free(&taken->by_sandbox);
    free(taken);
}

struct content_budget *budget_hold(struct budgets *budgets, uint64_t sandbox)
{
    struct held_budget *held = table_peek(budgets->by_sandbox, KEY(sandbox));
    if (!held) {
        held = table_put(budgets->by_sandbox, KEY(sandbox), xalloc(sizeof(*held)));
        *held = (struct held_budget){.budgets = budgets, .sandbox = sandbox};
    }
    held->holders++;
    return &held->budget;
}

void budget_release(struct content_budget **budget)
{
    if (!*budget)
        return;
    struct held_budget *held = container_of(take_ptr(*budget), struct held_budget, budget);
    uint64_t sandbox = held->sandbox;
    if (!--held->holders)
        table_remove(held->budgets->by_sandbox, KEY(sandbox));
}
