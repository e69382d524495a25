#include "sensor/ebpf/function_hooks.h"

#include <unistd.h>

#include "base/array.h"
#include "base/log.h"
#include "sensor/ebpf/calls.h"
#include "sensor/ebpf/skeleton.h"
#include "sensor/ebpf/trampolines.h"

#ifdef __x86_64__
#define CALL_PREFIX "__x64_sys_"
#else
#define CALL_PREFIX "__arm64_sys_"
#endif

struct function_hook {
    int program;
    int link;
    bool is_return;
    uint64_t image; /* for a return: see trampolines_image() */
};

/*
 * A tail call must stay among programs of one attach type whose functions have one prototype, down
 * to the parameters' names. So each such kind of hook has its own copies of the handlers.
 */
struct handler_table {
    enum bpf_attach_type type;
    uint32_t prototype;
    int map; /* the kernel empties it when this is closed */
    bool is_needed[HANDLERS];
    int handlers[HANDLERS];
};

#define TABLES_MAX 8

struct function_hooks {
    struct trampolines *trampolines;
    ARRAY(struct function_hook) list;
    struct handler_table tables[TABLES_MAX];
    size_t table_count;
    uint64_t replacements;
};

struct hook_loader {
    struct function_hooks *functions;
    const struct hooks *hooks;
    struct images *images;
    const struct btf *kernel;
};

static struct handler_table *table_for(const struct hook_loader *loader, struct image_target target)
{
    struct function_hooks *functions = loader->functions;
    uint32_t prototype = btf__type_by_id(loader->kernel, target.function)->type;
    struct handler_table *table = functions->tables;
    for (; table < functions->tables + functions->table_count; table++) {
        if (table->type == target.attach_type && table->prototype == prototype)
            return table;
    }
    if (functions->table_count == TABLES_MAX)
        return NULL;
    functions->table_count++;
    *table =
        (struct handler_table){target.attach_type, prototype,
                               .map = bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, "handlers",
                                                     sizeof(u32), sizeof(u32), HANDLERS, NULL)};
    return table;
}

static void need_handler(const struct hook_loader *loader, struct handler_table *table,
                         enum call_handler handler, struct image_target target)
{
    const struct hooks *hooks = loader->hooks;
    if (!table->is_needed[handler])
        images_start(loader->images,
                     handler == HANDLER_WRITE ? hooks->progs.handle_write
                                              : hooks->progs.handle_other,
                     target, &table->handlers[handler]);
    table->is_needed[handler] = true;
}

static int load_hook(const struct hook_loader *loader, uint32_t function, enum syscall_group group,
                     bool is_return)
{
    const struct hooks *hooks = loader->hooks;
    struct image_target target = {BPF_PROG_TYPE_TRACING,
                                  is_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY,
                                  .function = function};
    struct handler_table *table = table_for(loader, target);
    if (!table)
        return -E2BIG;
    if (group <= CALL_LAST_WRITE || group == CALL_VMSPLICE || group == CALL_SOCKETCALL)
        need_handler(loader, table, HANDLER_WRITE, target);
    if (group > CALL_LAST_WRITE)
        need_handler(loader, table, HANDLER_OTHER, target);

    target.old_map = hooks->maps.handlers;
    target.new_map = table->map;
    int program =
        images_load(loader->images,
                    is_return ? hooks->progs.on_call_return : hooks->progs.on_call_entry, target);
    *array_push(&loader->functions->list) =
        (struct function_hook){program, -1, .is_return = is_return};
    return MIN(program, 0);
}

static int32_t find_function(const struct hook_loader *loader, const char *name)
{
    return btf__find_by_name_kind(loader->kernel, name, BTF_KIND_FUNC);
}

static int hook_function(const struct hook_loader *loader, int32_t function,
                         enum syscall_group group)
{
    int err = function < 0 ? -ENOENT : load_hook(loader, function, group, true);
    return err || group > CALL_LAST_ON_ENTRY ? err : load_hook(loader, function, group, false);
}

/* Since Linux 6.9 and 6.1.85, one function takes all i386 calls, and another all x32 calls. */
static int hook_other_abis(const struct hook_loader *loader)
{
    int32_t x32 = find_function(loader, "x32_sys_call");
    int err = x32 < 0 ? 0 : hook_function(loader, x32, CALL_FOREIGN);
    if (err || find_function(loader, "do_fast_syscall_32") < 0)
        return err;
    return hook_function(loader, find_function(loader, "ia32_sys_call"), CALL_SOCKETCALL);
}

/* The table then keeps the handlers loaded. */
static int fill_table(struct handler_table *table)
{
    int err = 0;
    for (uint32_t i = 0; i < HANDLERS; i++) {
        if (!table->is_needed[i])
            continue;
        err = err ?: bpf_map_update_elem(table->map, &i, &table->handlers[i], BPF_ANY);
        close_fd(&table->handlers[i]);
    }
    return err;
}

static int load_hooks(const struct hook_loader *loader)
{
    int err = hook_other_abis(loader);
    for (const struct native_call *call = native_calls; call->function && !err; call++) {
        _cleanup_free_ char *name = xformat(CALL_PREFIX "%s", call->function);
        err = hook_function(loader, find_function(loader, name), call->group);
    }
    int refused = images_wait(loader->images);
    for (size_t i = 0; i < loader->functions->table_count; i++)
        refused = fill_table(&loader->functions->tables[i]) ?: refused;
    return err ?: refused;
}

struct function_hooks *function_hooks_load(struct hooks *hooks, struct images *images,
                                           const struct btf *kernel, const char **obstacle)
{
    _cleanup_(function_hooks_free) struct function_hooks *functions = xalloc(sizeof(*functions));
    struct hook_loader loader = {functions, hooks, images, kernel};
    *obstacle = trampolines_claim(&functions->trampolines, hooks, images, kernel);
    int err = *obstacle ? 0 : load_hooks(&loader);
    if (err)
        *obstacle = err == -ENOENT ? "this kernel lacks one of the functions"
                                   : "this kernel refuses one of the programs";
    return *obstacle ? NULL : take_ptr(functions);
}

int function_hooks_attach(struct function_hooks *functions)
{
    array_each(hook, &functions->list) {
        hook->link = bpf_raw_tracepoint_open(NULL, hook->program);
        if (hook->link < 0)
            return hook->link;
    }
    array_each(hook, &functions->list)
        hook->image = hook->is_return ? trampolines_image(functions->trampolines, hook->link) : 0;
    return 0;
}

uint64_t function_hooks_count_misses(struct function_hooks *functions)
{
    uint64_t skipped = 0;
    array_each(hook, &functions->list) {
        skipped += count_skipped_runs(hook->program);
        uint64_t image = hook->image ? trampolines_image(functions->trampolines, hook->link) : 0;
        functions->replacements += image != hook->image;
        hook->image = image;
    }
    return skipped + functions->replacements;
}

void function_hooks_free(struct function_hooks **functions)
{
    if (!*functions)
        return;
    array_each(hook, &(*functions)->list) {
        close_fd(&hook->link);
        close_fd(&hook->program);
    }
    array_free(&(*functions)->list);
    for (size_t i = 0; i < (*functions)->table_count; i++)
        close_fd(&(*functions)->tables[i].map);
    trampolines_release(&(*functions)->trampolines);
    free(take_ptr(*functions));
}
