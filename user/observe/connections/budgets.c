#include "observe/connections/budgets.h"

#include "base/memory.h"

struct held_budget {
    struct content_budget budget;
    struct table *budgets;
    uint64_t sandbox;
    size_t holders;
};

/* The holders bound the table, and it must never evict what they point to. */
struct table *budgets_new(void)
{
    return table_new(SIZE_MAX, free);
}

struct content_budget *budget_hold(struct table *budgets, uint64_t sandbox)
{
    struct held_budget *held = table_peek(budgets, KEY(sandbox));
    if (!held) {
        held = table_put(budgets, KEY(sandbox), xalloc(sizeof(*held)));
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
        table_remove(held->budgets, KEY(sandbox));
}
