#include "observe/containers/containers.h"

#include "base/text.h"
#include "observe/containers/identify.h"
#include "observe/sandboxes/setup.h"

/* One that is forgotten is identified again at its next event. */
#define CONTAINERS_MAX 1024
#define CGROUPS_MAX 8192

struct containers {
    const struct observer_shared *shared;
    struct table *by_id;     /* of struct seen_container */
    struct table *by_cgroup; /* of ids; "" for a cgroup that is no container's */
};

struct seen_container {
    struct container about;
    enum container_origin origin;
    uint64_t announced_in; /* the serial of the sandbox in which its first program has started */
};

static void free_container(void *value)
{
    struct seen_container *container = value;
    container_free(&container->about);
    free(container);
}

struct containers *containers_new(const struct observer_shared *shared)
{
    struct containers *containers = xalloc(sizeof(*containers));
    containers->shared = shared;
    containers->by_id = table_new(CONTAINERS_MAX, free_container);
    containers->by_cgroup = table_new(CGROUPS_MAX, free);
    return containers;
}

void containers_free(struct containers **containers)
{
    struct containers *taken = take_ptr(*containers);
    if (!taken)
        return;
    table_free(&taken->by_id);
    table_free(&taken->by_cgroup);
    free(taken);
}

static void share(const struct containers *containers, uint64_t cgroup,
                  const struct seen_container *container)
{
    const struct egress_control *egress = containers->shared->egress;
    if (container && egress && egress->container_found)
        egress->container_found(egress->context, cgroup, &container->about);
}

static struct seen_container *identify(struct containers *containers, uint64_t cgroup)
{
    struct sensor *sensor = containers->shared->sensor;
    _cleanup_free_ char *path = sensor->source->cgroup_path(sensor, cgroup);
    struct container about = {0};
    enum container_origin origin =
        path ? container_identify(containers->shared->rules, path, &about) : CONTAINER_NONE;
    if (origin == CONTAINER_NONE) {
        table_put(containers->by_cgroup, KEY(cgroup), xstrdup(""));
        return NULL;
    }

    /* A user's cgroup must not take the place of root's container with the same id. */
    char *key = xformat("%d %s", origin, about.id);
    struct seen_container *container =
        table_get(containers->by_id, TEXT_KEY(key))
            ?: table_put(containers->by_id, TEXT_KEY(key), xalloc(sizeof(*container)));
    container_free(&container->about);
    container->about = about;
    container->origin = origin;
    table_put(containers->by_cgroup, KEY(cgroup), key);
    share(containers, cgroup, container);
    array_each(mount, &about.secret_mounts)
        sensor->interest->watch_path(sensor, *mount);
    return container;
}

static struct seen_container *find(struct containers *containers, uint64_t cgroup)
{
    if (!cgroup || !containers->shared->sensor->in_kernel)
        return NULL;
    const char *key = table_get(containers->by_cgroup, KEY(cgroup));
    if (key && !*key)
        return NULL;
    return (key ? table_get(containers->by_id, TEXT_KEY(key)) : NULL)
               ?: identify(containers, cgroup);
}

const struct container *containers_of_cgroup(struct containers *containers, uint64_t cgroup)
{
    const struct seen_container *container = find(containers, cgroup);
    return container ? &container->about : NULL;
}

static bool is_first_program(const struct seen_container *container, const struct actor *actor,
                             const struct program_start *start)
{
    return container && container->announced_in != actor->sandbox->serial &&
           !program_is_launcher(actor->shared, start);
}

void containers_set_up(struct containers *containers, const struct actor *actor,
                       const struct program_start *start)
{
    const struct seen_container *container = find(containers, start->cgroup);
    if (!is_first_program(container, actor, start) || container->origin != CONTAINER_OF_ROOT)
        return;
    array_each(mount, &container->about.secret_mounts)
        sandbox_add_secret_mount(actor->sandbox, *mount);
    sandbox_set_up_container(actor, start);
}

/* A label is redacted as an argument is: by what its key says, and by how its value looks. */
static void redact_labels(const struct actor *actor, const struct strings *labels,
                          struct strings *shown)
{
    array_each(label, labels) {
        redact_arguments(vault_redactor(actor->shared->vault), *label, strlen(*label) + 1, shown);
        char **last = &shown->items[shown->count - 1];
        if (strchr(*last, '='))
            continue;
        /* The key was hidden with the value, since together they look like one token. */
        _cleanup_free_ char *key = xmemdup(*label, strcspn(*label, "=")), *value = *last;
        *last = xformat("%s=%s", safe_name(actor->shared, key), value);
    }
}

static void announce(const struct actor *actor, const struct container *container)
{
    const struct observer_shared *shared = actor->shared;
    const struct actor sandbox = {.shared = shared, .sandbox = actor->sandbox};
    _cleanup_(strings_free) struct strings labels = {0}, pod_labels = {0};
    redact_labels(actor, &container->labels, &labels);
    redact_labels(actor, &container->pod_labels, &pod_labels);

    struct container_fact fact = {
        .pod = safe_public(shared, container->pod),
        .pod_id = safe_public(shared, container->pod_id),
        .namespace = safe_public(shared, container->namespace),
        .pod_labels = text_list_of(&pod_labels),
        .is_sandbox = true,
    };
    bool is_in_pod = text_equal(actor->sandbox->type, "pod");
    if (is_in_pod && fact.pod)
        emit(&sandbox, &(struct fact){.type = FACT_CONTAINER, .container = fact});

    fact.id = safe_public(shared, container->id);
    fact.runtime = container->runtime;
    fact.name = safe_public(shared, container->name);
    fact.image = safe_public(shared, container->image);
    fact.labels = text_list_of(&labels);
    fact.is_sandbox = actor->sandbox->cgroup && !is_in_pod &&
                      strstr(path_basename(actor->sandbox->cgroup), container->id);
    emit(&sandbox, &(struct fact){.type = FACT_CONTAINER, .container = fact});
}

const char *containers_announce(struct containers *containers, const struct actor *actor,
                                const struct program_start *start)
{
    struct seen_container *container = find(containers, start->cgroup);
    if (is_first_program(container, actor, start)) {
        container->announced_in = actor->sandbox->serial;
        announce(actor, &container->about);
    }
    return container ? safe_public(actor->shared, container->about.id) : NULL;
}

void containers_share(struct containers *containers)
{
    table_each(entry, containers->by_cgroup) {
        const char *key = table_value(entry);
        uint64_t cgroup;
        memcpy(&cgroup, table_key(entry), sizeof(cgroup));
        share(containers, cgroup, table_peek(containers->by_id, TEXT_KEY(key)));
    }
}
