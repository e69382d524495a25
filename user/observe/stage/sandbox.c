#include "observe/stage/sandbox.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "observe/stage/process.h"
#include "observe/stage/redact.h"
#include "system/cgroup.h"

#define CGROUPS_MAX 8192
/* An empty sandbox may still have events on their way, or be about to get its next process. */
#define END_AFTER (200 * MILLISECOND)
/* A sandbox can also empty without an exit, when its processes are moved. */
#define CHECK_EVERY (30 * SECOND)

/* Which sandbox a cgroup was found to belong to. Once that has ended, another may take its id. */
struct member {
    uint64_t serial;
    char id[];
};

static void free_set_up(struct sandbox *sandbox)
{
    table_free(&sandbox->hosts);
    array_free(&sandbox->resolvers);
    search_list_free(&sandbox->search);
    strings_free(&sandbox->proxies);
    sandbox->container_engine_port = 0;
    setting_list_free(&sandbox->settings);
    setting_list_free(&sandbox->step_settings);
    free(take_ptr(sandbox->home));
    free(take_ptr(sandbox->project));
    free(take_ptr(sandbox->search_path));
}

static void free_sandbox(void *value)
{
    struct sandbox *sandbox = value;
    table_free(&sandbox->kept);
    table_free(&sandbox->recent);
    free_set_up(sandbox);
    free(sandbox->cgroup);
    free(sandbox->type);
    free(sandbox->id);
    free(sandbox);
}

static struct sandbox *add_sandbox(struct observer *observer, const char *id, const char *type)
{
    struct sandbox *sandbox = xalloc(sizeof(*sandbox));
    sandbox->id = xstrdup(id);
    sandbox->type = xstrdup(type);
    sandbox->serial = sandbox->epoch = ++observer->serial;
    vault_open_sandbox(sandbox);
    return table_put(observer->sandboxes, TEXT_KEY(id), sandbox);
}

void sandboxes_init(struct observer *observer)
{
    observer->sandboxes =
        table_named("stage_sandboxes", table_new(SANDBOXES_MAX + 1, free_sandbox));
    observer->cgroups = table_new(CGROUPS_MAX, free);
    if (!observer->options.sandbox)
        return;
    const char *id = safe_public(observer, observer->options.sandbox);
    observer->only = add_sandbox(observer, id, observer->options.sandbox_type ?: "run");
    observer->only->output_is_exit = true;
}

struct sandbox *sandbox_named(struct observer *observer, const char *id)
{
    return observer->only ?: table_peek(observer->sandboxes, TEXT_KEY(id));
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

/* Any code can name a unit or a bare cgroup. Other patterns say where a runtime puts its ids. */
static const char *safe_cgroup(struct observer *observer, const char *type, const char *text)
{
    bool is_free = text_equal(type, "unit") || text_equal(type, "cgroup");
    return is_free ? safe_id(observer, text) : safe_public(observer, text);
}

/* A cgroup that no pattern names is a sandbox of its own. */
static struct sandbox *find_sandbox(struct observer *observer, uint64_t cgroup)
{
    _cleanup_free_ char *path = observer->sensor->source->cgroup_path(observer->sensor, cgroup);
    _cleanup_free_ char *name = NULL;
    const struct sandbox_pattern *pattern =
        path ? rules_sandbox(observer->rules, path, &name) : NULL;
    bool host = !pattern && text_equal(path, "/");
    if (!pattern)
        name = path ? xstrdup(host ? "host" : path) : xformat("cgroup-%" PRIu64, cgroup);

    /* Two users' units can have one name. The second goes by its path. */
    _cleanup_free_ char *top =
        pattern ? topmost_cgroup(observer->rules, path, name) : take_ptr(path);
    const char *type = pattern ? pattern->type : host ? "host" : "cgroup";
    const char *id = safe_cgroup(observer, type, name);
    const char *long_id = pattern ? safe_cgroup(observer, type, top) : id;
    const struct sandbox *namesake = sandbox_named(observer, id);
    if (sandbox_named(observer, long_id) || (namesake && !text_equal(namesake->cgroup, top)))
        id = long_id;
    struct sandbox *sandbox = sandbox_named(observer, id);
    if (sandbox)
        return sandbox;
    if (table_count(observer->sandboxes) >= SANDBOXES_MAX) {
        emit_gap(&(struct actor){.observer = observer}, "sandboxes_full", NULL, 1);
        return sandbox_named(observer, "overflow") ?: add_sandbox(observer, "overflow", "cgroup");
    }

    sandbox = add_sandbox(observer, id, type);
    sandbox->cgroup = take_ptr(top);
    sandbox->output_is_exit = pattern ? pattern->output_is_exit : !host;
    return sandbox;
}

struct sandbox *sandbox_of(struct observer *observer, uint64_t cgroup)
{
    if (observer->only)
        return observer->only;
    struct member *member = table_get(observer->cgroups, KEY(cgroup));
    struct sandbox *sandbox = member ? sandbox_named(observer, member->id) : NULL;
    if (sandbox && sandbox->serial == member->serial)
        return sandbox;
    sandbox = find_sandbox(observer, cgroup);
    member = table_put(observer->cgroups, KEY(cgroup),
                       xalloc(sizeof(*member) + strlen(sandbox->id) + 1));
    member->serial = sandbox->serial;
    memcpy(member->id, sandbox->id, strlen(sandbox->id));
    return sandbox;
}

struct sandbox *sandbox_of_process(struct observer *observer, pid_t pid)
{
    uint64_t cgroup = cgroup_id_of_process(pid);
    return cgroup ? sandbox_of(observer, cgroup) : NULL;
}

void sandbox_forget_set_up(struct observer *observer, struct sandbox *sandbox)
{
    free_set_up(sandbox);
    sandbox->configured = false;
    sandbox->epoch = ++observer->serial;
}

void sandbox_announce(struct observer *observer, struct sandbox *sandbox)
{
    struct sandbox_fact fact = {
        .type = sandbox->type,
        .cgroup = safe_cgroup(observer, sandbox->type, sandbox->cgroup),
        .home = safe_name(observer, sandbox->home),
        .proxies = LIST_OF(&sandbox->proxies),
    };
    sandbox->announced = true;
    emit(&(struct actor){observer, sandbox, {0}},
         &(struct fact){.type = FACT_SANDBOX, .new_sandbox = fact});
}

void sandbox_follow_rules(struct observer *observer, struct sandbox *sandbox)
{
    sandbox->epoch = ++observer->serial;
}

static bool is_populated(const struct sandbox *sandbox)
{
    return text_equal(sandbox->type, "host") ||
           (sandbox->cgroup && cgroup_path_is_populated(sandbox->cgroup));
}

static bool has_ended(struct sandbox *sandbox, uint64_t boottime)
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

void sandboxes_end_empty(struct observer *observer, uint64_t boottime)
{
    if (observer->only)
        return;
    table_each(entry, observer->sandboxes) {
        struct sandbox *sandbox = table_value(entry);
        if (!has_ended(sandbox, boottime))
            continue;
        processes_follow_moves(observer, sandbox);
        if (sandbox->announced)
            emit(&(struct actor){observer, sandbox, {0}}, &(struct fact){.type = FACT_SANDBOX_END});
        redactor_check_labels(observer->vault.redactor);
        table_remove_entry(observer->sandboxes, entry);
    }
}
