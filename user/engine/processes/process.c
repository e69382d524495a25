#include "engine/processes/process.h"

#include "base/slice.h"
#include "base/text.h"

#define MAX_HOLDINGS 64

static void process_free(void *value)
{
    struct process *process = value;
    lineage_unref(&process->lineage);
    mark_free(&process->mark);
    array_free(&process->holdings);
    array_free(&process->deferred);
    source_unref(&process->last_getenv);
    free(process);
}

void processes_init(struct processes *processes)
{
    *processes = (struct processes){
        .table = table_named("engine_processes", table_new(MAX_PROCESSES, process_free))};
}

void processes_free(struct processes *processes)
{
    table_free(&processes->table);
}

struct process *processes_peek(const struct processes *processes, struct process_id id)
{
    return id.pid ? table_peek(processes->table, KEY(id)) : NULL;
}

struct process *processes_get(struct processes *processes, struct process_id id, bool *is_new)
{
    struct process *process = table_get(processes->table, KEY(id));
    *is_new = !process;
    if (process)
        return process;
    process = xalloc(sizeof(*process));
    process->lineage = lineage_of_fork(id, NULL);
    return table_put(processes->table, KEY(id), process);
}

const struct process *processes_to_evict(const struct processes *processes, struct process_id id)
{
    if (table_count(processes->table) < MAX_PROCESSES || table_peek(processes->table, KEY(id)))
        return NULL;
    return table_value(table_first(processes->table));
}

void processes_retire(struct processes *processes, struct process_id id)
{
    struct process_id *slot = &processes->exited[processes->next_exited++ % MAX_EXITED];
    if (slot->pid && !process_id_equal(*slot, id))
        table_remove(processes->table, KEY(*slot));
    *slot = id;
}

static void set_lineage(struct process *process, struct lineage *lineage)
{
    lineage_unref(&process->lineage);
    process->lineage = lineage;
}

void process_fork(struct process *process, const struct processes *processes,
                  const struct fork_fact *fork)
{
    const struct process *parent = processes_peek(processes, fork->parent);
    if (!parent || parent == process)
        return;
    set_lineage(process, lineage_of_fork(process->lineage->id, parent->lineage));
    mark_free(&process->mark);
    mark_copy(&process->mark, &parent->mark);
    array_each(holding, &parent->holdings)
        process_hold(process, holding->fingerprint, holding->used);
    process->holdings_dropped |= parent->holdings_dropped;
}

/*
 * The process that forked it stays its parent. A daemon is adopted by another, which says nothing
 * about who started it.
 */
void process_exec(struct process *process, const struct processes *processes,
                  const struct exec_fact *exec)
{
    struct lineage *above = process->lineage->parent;
    const struct process *parent = above ? NULL : processes_peek(processes, exec->parent);
    if (parent && parent != process)
        above = parent->lineage;
    set_lineage(process, lineage_of_exec(process->lineage->id, exec, above));

    array_free(&process->holdings);
    process->holdings_dropped = false;
    source_unref(&process->last_getenv);
    process->trusted_channel = 0;
    process->query_payload = 0;
}

bool process_runs(const struct process *process, const struct programs *programs)
{
    const struct process_image *image = process->lineage->image;
    return image->executable && !image->fresh &&
           programs_match_at(programs, image->executable, image->script, image->location);
}

bool process_is_reader(const struct process *process, const struct credential_kind *kind)
{
    return process_runs(process, &kind->readers);
}

bool process_is_shell(const struct process *process, const struct rules *rules)
{
    return executable_is_shell(rules, process->lineage->image->executable);
}

static struct holding *find_holding(const struct process *process, fingerprint_t fingerprint)
{
    array_each(holding, &process->holdings) {
        if (holding->fingerprint == fingerprint)
            return holding;
    }
    return NULL;
}

void process_hold(struct process *process, fingerprint_t fingerprint, bool used)
{
    struct holding *holding = find_holding(process, fingerprint);
    if (holding)
        holding->used |= used;
    else if (process->holdings.count < MAX_HOLDINGS)
        *array_push(&process->holdings) = (struct holding){fingerprint, used};
    else
        process->holdings_dropped = true;
}

bool process_holds_untracked(const struct process *process)
{
    return process->holdings_dropped || process->lineage->image->environment_cut;
}

bool process_has_used(const struct process *process, fingerprint_t fingerprint)
{
    const struct holding *holding = find_holding(process, fingerprint);
    return holding && holding->used;
}

bool process_is_container_runtime(const struct process *process, const struct rules *rules)
{
    const struct process_image *image = process->lineage->image;
    return image->location == LOCATION_INSTALLED && !image->container && image->executable &&
           list_matches(rules, LIST_CONTAINER_RUNTIMES, path_basename(image->executable));
}
