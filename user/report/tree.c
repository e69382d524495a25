#include "report/tree.h"

#include "base/table.h"
#include "base/text.h"
#include "report/notes.h"

/* How many may be shown by the time that each reason stops being enough. */
#define SHOWN_FIRST 2000
#define SHOWN_READERS 4000
#define SHOWN_MAX 12000
#define RECENT_MAX 32768
#define DEPTH_MAX 64
#define COMMAND_MAX 240

struct process {
    struct process_id id, parent;
    char *executable;
    char *command;
    struct strings reads;  /* origins */
    struct strings alerts; /* ids */
    int32_t status;
    bool has_children;
    size_t number;          /* from 1 if it is shown */
    struct process *anchor; /* if it is not: where it is counted */
    uint64_t hidden;
};

struct tree {
    struct table *shown; /* in the order of their numbers, parents first */
    struct table
        *recent;         /* the others, for as long as there is room: an alert may follow an exit */
    struct process root; /* counts those with no ancestor that is shown */
};

static void process_free(void *value)
{
    struct process *process = value;
    free(process->executable);
    free(process->command);
    strings_free(&process->reads);
    strings_free(&process->alerts);
    free(process);
}

struct tree *tree_new(void)
{
    struct tree *tree = xalloc(sizeof(*tree));
    tree->shown = table_new(SHOWN_MAX + DEPTH_MAX + 1, process_free);
    tree->recent = table_new(RECENT_MAX, process_free);
    return tree;
}

static struct process *find(struct tree *tree, struct process_id id)
{
    return table_peek(tree->shown, KEY(id)) ?: table_get(tree->recent, KEY(id));
}

static void show_with_ancestors(struct tree *tree, struct process_id id, int depth)
{
    struct process *process = depth < DEPTH_MAX ? table_take(tree->recent, KEY(id)) : NULL;
    if (!process)
        return;
    show_with_ancestors(tree, process->parent, depth + 1);
    process->anchor->hidden--;
    process->number = table_count(tree->shown) + 1;
    table_put(tree->shown, KEY(id), process);
}

static void show(struct tree *tree, struct process_id id, size_t limit)
{
    if (table_count(tree->shown) < limit)
        show_with_ancestors(tree, id, 0);
}

/* Until it runs a program of its own, a process is a copy of its parent. */
static struct process *meet(struct tree *tree, struct process_id id, struct process_id parent_id)
{
    struct process *process = find(tree, id);
    if (process)
        return process;

    struct process *parent = find(tree, parent_id) ?: &tree->root;
    process = xalloc(sizeof(*process));
    *process =
        (struct process){.id = id,
                         .parent = parent_id,
                         .executable = xstrdup(parent->executable),
                         .anchor = parent->number || !parent->anchor ? parent : parent->anchor};
    process->anchor->hidden++;
    parent->has_children = true;
    table_put(tree->recent, KEY(id), process);
    show(tree, id, SHOWN_FIRST);
    return process;
}

static void set_program(struct process *process, const char *executable, const text_list *args)
{
    /* A shell becomes the last of its commands, and is still the parent of the others. */
    bool keeps_name = process->has_children && process->command;
    struct buffer command = {0};
    if (keeps_name)
        buffer_format(&command, "%.*s → %.*s", COMMAND_MAX, process->command, COMMAND_MAX,
                      path_basename(executable ?: "?"));
    for (size_t i = 1, full = command.len + COMMAND_MAX; i < args->count && command.len < full;
         i++) {
        buffer_add_text(&command, i > 1 || keeps_name ? " " : "");
        buffer_add(&command, args->items[i], strnlen(args->items[i], COMMAND_MAX));
    }
    free(process->command);
    process->command = buffer_take(&command);
    if (keeps_name)
        return;
    free(process->executable);
    process->executable = executable ? xmemdup(executable, strnlen(executable, PATH_MAX)) : NULL;
}

void tree_add_fact(struct tree *tree, const struct fact *fact)
{
    struct process *process;
    if (fact->type == FACT_FORK) {
        meet(tree, fact->process, fact->fork.parent);
    } else if (fact->type == FACT_EXEC) {
        set_program(meet(tree, fact->process, fact->exec.parent), fact->exec.executable,
                    &fact->exec.args);
    } else if (fact->type == FACT_ARGS && (process = find(tree, fact->process))) {
        _cleanup_free_ char *executable = xstrdup(process->executable);
        free(take_ptr(process->command));
        set_program(process, executable, &fact->new_args.args);
    } else if (fact->type == FACT_EXIT && (process = find(tree, fact->process))) {
        process->status = fact->exit.status;
    } else if (fact->type == FACT_READ && (process = find(tree, fact->process))) {
        note(&process->reads, fact->read.origin);
        show(tree, fact->process, SHOWN_READERS);
    }
}

/* The engine may remember a process that has long left the recent ones. */
static void recall(struct tree *tree, const struct alert_process *process, struct process_id parent)
{
    if (process->id.pid && !find(tree, process->id))
        set_program(meet(tree, process->id, parent), process->executable, &process->args);
}

static void involve(struct tree *tree, struct process_id id, const struct alert *alert)
{
    struct process *process = find(tree, id);
    if (process)
        note(&process->alerts, alert->id);
    show(tree, id, SHOWN_MAX);
}

void tree_add_alert(struct tree *tree, const struct alert *alert)
{
    struct process_id parent = {0};
    for (size_t i = alert->ancestors.count; i--; parent = alert->ancestors.items[i].id)
        recall(tree, &alert->ancestors.items[i], parent);
    recall(tree, &alert->process, parent);

    involve(tree, alert->process.id, alert);
    array_each(hop, &alert->path)
        involve(tree, hop->process, alert);
}

void tree_write(const struct tree *tree, struct json_writer *json)
{
    json_unsigned(json, "hiddenProcesses", tree->root.hidden);
    json_open_list(json, "processes");
    table_each(entry, tree->shown) {
        const struct process *process = table_value(entry);
        const struct process *parent = table_peek(tree->shown, KEY(process->parent));
        json_open(json, NULL);
        json_unsigned(json, "pid", process->id.pid);
        if (parent && parent->number < process->number)
            json_unsigned(json, "parent", parent->number - 1);
        json_text(json, "executable", process->executable);
        json_text(json, "command", process->command);
        json_signed(json, "status", process->status);
        json_unsigned(json, "hidden", process->hidden);
        notes_write(json, "reads", &process->reads);
        notes_write(json, "alerts", &process->alerts);
        json_close(json);
    }
    json_close_list(json);
}

void tree_free(struct tree **tree)
{
    struct tree *taken = take_ptr(*tree);
    if (!taken)
        return;
    table_free(&taken->shown);
    table_free(&taken->recent);
    free(taken);
}
