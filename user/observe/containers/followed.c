#include "observe/containers/followed.h"

#include "base/text.h"
#include "protocols/http/docker.h"
#include "system/cgroup.h"

#define CONTAINERS_MAX 4096
#define BUILDERS_MAX 256

struct followed {
    struct containers *containers;
    struct table *used;     /* of struct use, by the name or id in the job's requests */
    struct table *admitted; /* of struct container, by cgroup */
    struct table *builders; /* the processes that have asked for a build */
};

struct use {
    bool is_started;
    bool is_watched;
};

static void free_admitted(void *container)
{
    container_free(container);
    free(container);
}

struct followed *followed_new(struct containers *containers)
{
    struct followed *followed = xalloc(sizeof(*followed));
    *followed =
        (struct followed){containers, table_new(CONTAINERS_MAX, free),
                          table_new(CONTAINERS_MAX, free_admitted), table_new(BUILDERS_MAX, NULL)};
    return followed;
}

void followed_free(struct followed **followed)
{
    struct followed *taken = take_ptr(*followed);
    if (!taken)
        return;
    table_free(&taken->used);
    table_free(&taken->admitted);
    table_free(&taken->builders);
    free(taken);
}

bool followed_engine_is_at(const struct followed *followed, const struct rules *rules,
                           const char *socket)
{
    return followed && list_matches(rules, LIST_FOLLOWED_ENGINE_SOCKETS, socket);
}

/* A request may name a container by any start of its id. */
static bool is_named(const struct container *container, const char *name)
{
    return text_equal(container->name, name) || text_starts_with(container->id, name);
}

static void add_use(struct followed *followed, struct slice name, bool starts)
{
    _cleanup_free_ char *key = xmemdup(name.data, name.len);
    struct use *use = table_get(followed->used, TEXT_KEY(key))
                          ?: table_put(followed->used, TEXT_KEY(key), xalloc(sizeof(*use)));
    use->is_started |= starts;
    table_each(entry, followed->admitted)
        use->is_watched |= is_named(table_value(entry), key);
}

bool followed_on_request(struct followed *followed, const struct actor *actor, const char *socket,
                         const char *method, const char *path)
{
    struct slice container = {0};
    enum docker_call call = docker_classify(method, path, &container);
    /* Podman's builds run in cgroups that the sensor cannot tell from any other. */
    bool is_build = call == DOCKER_BUILD || call == DOCKER_BUILD_INPUT;
    if (call == DOCKER_REMOTE || (is_build && text_ends_with(socket, "podman.sock")))
        emit_gap(actor, "handoff", path, 0);
    else if (is_build)
        table_put(followed->builders, KEY(actor->id), followed);
    else if (container.len)
        add_use(followed, container, call == DOCKER_START);
    return call == DOCKER_CONTAINER || call == DOCKER_START || call == DOCKER_BUILD_INPUT;
}

void followed_on_part(const struct actor *actor, const char *data, size_t len)
{
    if (docker_build_pushes((struct slice){data, len}))
        emit_gap(actor, "handoff", "a build that pushes its image", 0);
}

void followed_on_exit(struct followed *followed, const struct actor *actor)
{
    table_remove(followed->builders, KEY(actor->id));
}

/* BuildKit keeps no record of its containers. The older builder names each image by its digest. */
static bool is_of_build(const struct container *container)
{
    return !container->runtime ||
           (container->image && text_starts_with(container->image, "sha256:"));
}

static bool is_claimed(const struct followed *followed, const struct container *container)
{
    table_each(entry, followed->used) {
        const struct use *use = table_value(entry);
        if (use->is_started && is_named(container, table_key(entry)))
            return true;
    }
    return table_count(followed->builders) && is_of_build(container);
}

bool followed_admits(struct followed *followed, const struct event *event)
{
    if (table_get(followed->admitted, KEY(event->cgroup)))
        return true;
    const struct container *container = containers_of_cgroup(followed->containers, event->cgroup);
    if (!container || !is_claimed(followed, container))
        return false;

    struct container *names = xalloc(sizeof(*names));
    *names = (struct container){.id = xstrdup(container->id), .name = xstrdup(container->name)};
    table_put(followed->admitted, KEY(event->cgroup), names);
    table_each(entry, followed->used) {
        struct use *use = table_value(entry);
        use->is_watched |= is_named(names, table_key(entry));
    }
    return true;
}

void followed_finish(const struct followed *followed, const struct actor *actor)
{
    bool is_whole = !table_evictions(followed->used) && !table_evictions(followed->builders);
    table_each(entry, followed->used)
        is_whole &= ((const struct use *)table_value(entry))->is_watched;
    if (!is_whole)
        emit_gap(actor, "handoff", "a container that was not seen to start", 0);

    struct sensor *sensor = actor->shared->sensor;
    table_each(entry, followed->admitted) {
        const struct container *container = table_value(entry);
        uint64_t cgroup;
        memcpy(&cgroup, table_key(entry), sizeof(cgroup));
        _cleanup_free_ char *path = sensor->source->cgroup_path(sensor, cgroup);
        _cleanup_free_ char *what = xformat("container %s", container->name ?: container->id);
        if (path && cgroup_path_is_populated(path))
            emit_gap(actor, "still_running", what, 0);
    }
}
