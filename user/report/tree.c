#include "report/tree.h"

#include "base/table.h"
#include "base/text.h"
#include "report/short_list.h"

/*
 * Every process is shown until there are SHOWN_FIRST. After that only those that read a credential
 * are added, and after SHOWN_READERS only those in an alert.
 */
#define SHOWN_FIRST 2000
#define SHOWN_READERS 4000
#define SHOWN_MAX 12000
#define RECENT_MAX 32768
#define DEPTH_MAX 64
#define COMMAND_MAX 240

struct tree_node {
    struct process_id id, parent;
    char *executable;
    char *command;
    struct strings reads;  /* origins */
    struct strings alerts; /* ids */
    int32_t status;
    bool has_children;
    size_t number;                /* from 1 if it is shown */
    struct tree_node *counted_at; /* if it is not shown: the ancestor that counts it as hidden */
    uint64_t hidden;
};

struct tree {
    struct table *shown;   /* in the order of their numbers, parents first */
    struct table *recent;  /* the others, even after their exit, since an alert may follow it */
    struct tree_node root; /* counts those with no ancestor that is shown */
};

static void process_free(void *value)
{
    struct tree_node *process = value;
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

static struct tree_node *find(struct tree *tree, struct process_id id)
{
    return table_peek(tree->shown, KEY(id)) ?: table_get(tree->recent, KEY(id));
}

static void show_with_ancestors(struct tree *tree, struct process_id id, int depth)
{
    struct tree_node *process = depth < DEPTH_MAX ? table_take(tree->recent, KEY(id)) : NULL;
    if (!process)
        return;
    show_with_ancestors(tree, process->parent, depth + 1);
    process->counted_at->hidden--;
    process->number = table_count(tree->shown) + 1;
    table_put(tree->shown, KEY(id), process);
}

static void show(struct tree *tree, struct process_id id, size_t limit)
{
    if (table_count(tree->shown) < limit)
        show_with_ancestors(tree, id, 0);
}

/* Until it runs a program of its own, a process is a copy of its parent. */
static struct tree_node *find_or_add(struct tree *tree, struct process_id id,
                                     struct process_id parent_id)
{
    struct tree_node *process = find(tree, id);
    if (process)
        return process;

    struct tree_node *parent = find(tree, parent_id) ?: &tree->root;
    process = xalloc(sizeof(*process));
    *process = (struct tree_node){
        .id = id,
        .parent = parent_id,
        .executable = xstrdup(parent->executable),
        .counted_at = parent->number || !parent->counted_at ? parent : parent->counted_at};
    process->counted_at->hidden++;
    parent->has_children = true;
    table_put(tree->recent, KEY(id), process);
    show(tree, id, SHOWN_FIRST);
    return process;
}

static void set_program(struct tree_node *process, const char *executable, const text_list *args)
{
    /*
     * A shell may exec its last command, but it is still the parent of the earlier ones. So the
     * node keeps the shell's name, and adds the command.
     */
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
    struct tree_node *process;
    if (fact->type == FACT_FORK) {
        find_or_add(tree, fact->process, fact->fork.parent);
    } else if (fact->type == FACT_EXEC) {
        set_program(find_or_add(tree, fact->process, fact->exec.parent), fact->exec.executable,
                    &fact->exec.args);
    } else if (fact->type == FACT_ARGS && (process = find(tree, fact->process))) {
        _cleanup_free_ char *executable = xstrdup(process->executable);
        free(take_ptr(process->command));
        set_program(process, executable, &fact->new_args.args);
    } else if (fact->type == FACT_EXIT && (process = find(tree, fact->process))) {
        process->status = fact->exit.status;
    } else if (fact->type == FACT_READ && (process = find(tree, fact->process))) {
        short_list_add(&process->reads, fact->read.origin);
        show(tree, fact->process, SHOWN_READERS);
    }
}

/* An alert may name a process that has long been evicted from the recent ones. */
static void add_from_alert(struct tree *tree, const struct alert_process *process,
                           struct process_id parent)
{
    if (process->id.pid && !find(tree, process->id))
        set_program(find_or_add(tree, process->id, parent), process->executable, &process->args);
}

static void link_to_alert(struct tree *tree, struct process_id id, const struct alert *alert)
{
    struct tree_node *process = find(tree, id);
    if (process)
        short_list_add(&process->alerts, alert->id);
    show(tree, id, SHOWN_MAX);
}

void tree_add_alert(struct tree *tree, const struct alert *alert)
{
    struct process_id parent = {0};
    for (size_t i = alert->ancestors.count; i--; parent = alert->ancestors.items[i].id)
        add_from_alert(tree, &alert->ancestors.items[i], parent);
    add_from_alert(tree, &alert->process, parent);

    link_to_alert(tree, alert->process.id, alert);
    array_each(hop, &alert->path)
        link_to_alert(tree, hop->process, alert);
}

void tree_write(const struct tree *tree, struct json_writer *json)
{
    json_unsigned(json, "hiddenProcesses", tree->root.hidden);
    json_open_list(json, "processes");
    table_each(entry, tree->shown) {
        const struct tree_node *process = table_value(entry);
        const struct tree_node *parent = table_peek(tree->shown, KEY(process->parent));
        json_open(json, NULL);
        json_unsigned(json, "pid", process->id.pid);
        if (parent && parent->number < process->number)
            json_unsigned(json, "parent", parent->number - 1);
        json_text(json, "executable", process->executable);
        json_text(json, "command", process->command);
        json_signed(json, "status", process->status);
        json_unsigned(json, "hidden", process->hidden);
        short_list_write(json, "reads", &process->reads);
        short_list_write(json, "alerts", &process->alerts);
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
