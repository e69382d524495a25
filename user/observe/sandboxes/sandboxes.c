#include "observe/sandboxes/sandboxes.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "observe/sandboxes/setup.h"
#include "system/cgroup.h"

#define SANDBOXES_MAX SECRET_SETS_MAX
#define CGROUPS_MAX 8192
/* An empty sandbox may still have events on their way, or be about to get its next process. */
#define END_AFTER (200 * MILLISECOND)
/* A sandbox can also empty without an exit, when its processes are moved. */
#define CHECK_EVERY (30 * SECOND)

struct sandboxes {
    const struct observer_shared *shared;
    struct observed_sandbox *only;
    struct table *by_id;
    struct table *cgroups; /* of struct cgroup_sandbox */
    uint64_t last_serial;  /* epochs are drawn from it too */
};

/* The sandbox that a cgroup belongs to. The serial tells it from a later one with the same id. */
struct cgroup_sandbox {
    uint64_t serial;
    char id[];
};

static void free_sandbox(void *value)
{
    struct observed_sandbox *sandbox = value;
    secret_set_free(&sandbox->secrets);
    sandbox_setup_free(&sandbox->setup);
    strings_free(&sandbox->secret_mounts);
    free(sandbox->cgroup);
    free(sandbox->type);
    free(sandbox->id);
    free(sandbox);
}

static struct observed_sandbox *add_sandbox(struct sandboxes *sandboxes, const char *id,
                                            const char *type)
{
    struct observed_sandbox *sandbox = xalloc(sizeof(*sandbox));
    sandbox->id = xstrdup(id);
    sandbox->type = xstrdup(type);
    sandbox->serial = sandbox->epoch = ++sandboxes->last_serial;
    sandbox->owner = sandboxes;
    sandbox->secrets = secret_set_new();
    sandbox_setup_init(&sandbox->setup);
    return table_put(sandboxes->by_id, TEXT_KEY(id), sandbox);
}

struct sandboxes *sandboxes_new(const struct observer_shared *shared, const char *id,
                                const char *type)
{
    struct sandboxes *sandboxes = xalloc(sizeof(*sandboxes));
    sandboxes->shared = shared;
    sandboxes->by_id = table_named("stage_sandboxes", table_new(SANDBOXES_MAX + 1, free_sandbox));
    sandboxes->cgroups = table_new(CGROUPS_MAX, free);
    if (id) {
        sandboxes->only = add_sandbox(sandboxes, safe_public(shared, id), type ?: "run");
        sandboxes->only->output_is_exit = true;
    }
    return sandboxes;
}

void sandboxes_free(struct sandboxes **sandboxes)
{
    struct sandboxes *taken = take_ptr(*sandboxes);
    if (!taken)
        return;
    table_free(&taken->cgroups);
    table_free(&taken->by_id);
    free(taken);
}

struct observed_sandbox *sandboxes_only(const struct sandboxes *sandboxes)
{
    return sandboxes->only;
}

void sandboxes_each(const struct sandboxes *sandboxes, sandbox_visitor *visit, void *context)
{
    table_each(entry, sandboxes->by_id)
        visit(table_value(entry), context);
}

struct observed_sandbox *sandboxes_find(const struct sandboxes *sandboxes, const char *id)
{
    return table_peek(sandboxes->by_id, TEXT_KEY(id)) ?: sandboxes->only;
}

struct observed_sandbox *sandboxes_add_leased(struct sandboxes *sandboxes, const char *id)
{
    id = safe_public(sandboxes->shared, id);
    if (table_peek(sandboxes->by_id, TEXT_KEY(id)) ||
        table_count(sandboxes->by_id) >= SANDBOXES_MAX)
        return NULL;
    struct observed_sandbox *sandbox = add_sandbox(sandboxes, id, "lease");
    sandbox->is_sealed = true;
    return sandbox;
}

/* The shortest part of a cgroup's path that still yields the id. */
static char *topmost_cgroup(const struct rules *rules, const char *path, const char *id)
{
    for (const char *end = path; (end = strchr(end + 1, '/'));) {
        _cleanup_free_ char *above = xmemdup(path, end - path);
        _cleanup_free_ char *its_id = NULL;
        if (rules_sandbox(rules, above, &its_id) && text_equal(its_id, id))
            return take_ptr(above);
    }
    return xstrdup(path);
}

/*
 * Any code can choose the name of a unit or a bare cgroup, so a secret could be in it. In the other
 * types the name is a container runtime's id, which must stay readable.
 */
static const char *safe_cgroup(const struct observer_shared *shared, const char *type,
                               const char *text)
{
    bool is_free = text_equal(type, "unit") || text_equal(type, "cgroup");
    return is_free ? safe_id(shared, text) : safe_public(shared, text);
}

/* A cgroup that no pattern names is a sandbox of its own. */
static struct observed_sandbox *find_sandbox(struct sandboxes *sandboxes, uint64_t cgroup)
{
    const struct observer_shared *shared = sandboxes->shared;
    _cleanup_free_ char *path = shared->sensor->source->cgroup_path(shared->sensor, cgroup);
    _cleanup_free_ char *name = NULL;
    const struct sandbox_pattern *pattern = path ? rules_sandbox(shared->rules, path, &name) : NULL;
    bool host = !pattern && text_equal(path, "/");
    if (!pattern)
        name = path ? xstrdup(host ? "host" : path) : xformat("cgroup-%" PRIu64, cgroup);

    /* Two users' units can have the same name. The second of them is given its path as its id. */
    _cleanup_free_ char *top = pattern ? topmost_cgroup(shared->rules, path, name) : take_ptr(path);
    const char *type = pattern ? pattern->type : host ? "host" : "cgroup";
    const char *id = safe_cgroup(shared, type, name);
    const char *long_id = pattern ? safe_cgroup(shared, type, top) : id;
    const struct observed_sandbox *namesake = sandboxes_find(sandboxes, id);
    if (sandboxes_find(sandboxes, long_id) || (namesake && !text_equal(namesake->cgroup, top)))
        id = long_id;
    struct observed_sandbox *sandbox = sandboxes_find(sandboxes, id);
    if (sandbox)
        return sandbox;
    if (table_count(sandboxes->by_id) >= SANDBOXES_MAX) {
        emit_gap(&(struct actor){.shared = shared}, "sandboxes_full", NULL, 1);
        return sandboxes_find(sandboxes, "overflow")
                   ?: add_sandbox(sandboxes, "overflow", "cgroup");
    }

    sandbox = add_sandbox(sandboxes, id, type);
    sandbox->cgroup = take_ptr(top);
    sandbox->output_is_exit = pattern ? pattern->output_is_exit : !host;
    return sandbox;
}

struct observed_sandbox *sandboxes_of_cgroup(struct sandboxes *sandboxes, uint64_t cgroup)
{
    if (sandboxes->only)
        return sandboxes->only;
    struct cgroup_sandbox *cached = table_get(sandboxes->cgroups, KEY(cgroup));
    struct observed_sandbox *sandbox = cached ? sandboxes_find(sandboxes, cached->id) : NULL;
    if (sandbox && sandbox->serial == cached->serial)
        return sandbox;
    sandbox = find_sandbox(sandboxes, cgroup);
    cached = table_put(sandboxes->cgroups, KEY(cgroup),
                       xalloc(sizeof(*cached) + strlen(sandbox->id) + 1));
    cached->serial = sandbox->serial;
    memcpy(cached->id, sandbox->id, strlen(sandbox->id));
    return sandbox;
}

struct observed_sandbox *sandboxes_of_process(struct sandboxes *sandboxes, pid_t pid)
{
    uint64_t cgroup = cgroup_id_of_process(pid);
    return cgroup ? sandboxes_of_cgroup(sandboxes, cgroup) : NULL;
}

void sandbox_announce(struct observed_sandbox *sandbox)
{
    const struct observer_shared *shared = sandbox->owner->shared;
    struct sandbox_fact fact = {
        .type = sandbox->type,
        .cgroup = safe_cgroup(shared, sandbox->type, sandbox->cgroup),
        .home = safe_name(shared, sandbox->setup.home),
        .proxies = LIST_OF(&sandbox->setup.proxies),
        .brokered = shared->is_brokered,
    };
    sandbox->is_announced = true;
    emit(&(struct actor){.shared = shared, .sandbox = sandbox},
         &(struct fact){.type = FACT_SANDBOX, .new_sandbox = fact});
}

void sandbox_add_secret_mount(struct observed_sandbox *sandbox, const char *path)
{
    strings_add_once(&sandbox->secret_mounts, path);
}

void sandbox_set_sealed(struct observed_sandbox *sandbox, bool is_sealed)
{
    sandbox->is_sealed = is_sealed;
}

void sandbox_begin_epoch(struct observed_sandbox *sandbox)
{
    sandbox->epoch = ++sandbox->owner->last_serial;
}

void sandbox_note_learned(struct observed_sandbox *sandbox)
{
    sandbox->last_learned = ++sandbox->owner->last_serial;
}

void sandbox_note_event(struct observed_sandbox *sandbox)
{
    sandbox->empty_since = 0;
}

void sandbox_note_exit(struct observed_sandbox *sandbox)
{
    sandbox->had_exit = true;
}

static bool is_populated(const struct observed_sandbox *sandbox)
{
    return text_equal(sandbox->type, "host") ||
           (sandbox->cgroup && cgroup_path_is_populated(sandbox->cgroup));
}

static bool has_ended(struct observed_sandbox *sandbox, uint64_t boottime)
{
    if (sandbox->empty_since)
        return boottime > sandbox->empty_since + END_AFTER;
    if (!sandbox->had_exit && boottime < sandbox->check_due)
        return false;

    /* A process leaves its cgroup a little after its exit is reported, so look once more. */
    sandbox->check_due = boottime + (sandbox->had_exit ? END_AFTER : CHECK_EVERY);
    sandbox->had_exit = false;
    if (!is_populated(sandbox))
        sandbox->empty_since = clock_read(CLOCK_BOOTTIME);
    return false;
}

void sandbox_end(struct observed_sandbox *sandbox)
{
    const struct observer_shared *shared = sandbox->owner->shared;
    if (sandbox->is_announced)
        emit(&(struct actor){.shared = shared, .sandbox = sandbox},
             &(struct fact){.type = FACT_SANDBOX_END});
    redactor_check_labels(vault_redactor(shared->vault));
    table_remove(sandbox->owner->by_id, TEXT_KEY(sandbox->id));
}

void sandboxes_end_empty(struct sandboxes *sandboxes, uint64_t boottime,
                         sandbox_visitor *before_end, void *context)
{
    if (sandboxes->only)
        return;
    table_each(entry, sandboxes->by_id) {
        struct observed_sandbox *sandbox = table_value(entry);
        if (!has_ended(sandbox, boottime))
            continue;
        before_end(sandbox, context);
        sandbox_end(sandbox);
    }
}
