#include "observe/containers/identify.h"

#include "base/slice.h"
#include "base/text.h"
#include "observe/containers/store.h"

#define ID_LEN 64
#define BUILD_ID_LEN 25 /* BuildKit's, in base 36 */
#define USER_SLICE "/user.slice/user-"

/*
 * The id in a cgroup's name, such as "ID", "docker-ID.scope" or "system.slice:docker:ID". It is
 * empty if there is none. Podman also has a cgroup for each container's monitor.
 */
static struct slice id_in(struct slice parent, struct slice name)
{
    if (slice_is(slice_tail(name, strlen(".scope")), ".scope"))
        name.len -= strlen(".scope");
    struct slice id = slice_tail(name, ID_LEN);
    if (id.len == ID_LEN && slice_has_only(id, HEX_DIGITS) && !slice_find(name, "-conmon-"))
        return id;
    id = slice_tail(name, BUILD_ID_LEN);
    bool is_build = slice_is(parent, "buildkit") || slice_find(name, ":docker:");
    return is_build && id.len == BUILD_ID_LEN && slice_has_only(id, LOWER DIGITS)
               ? id
               : (struct slice){0};
}

/* The outermost id counts, since a container may name the cgroups beneath its own as it likes. */
static struct slice find_id(const char *cgroup)
{
    struct slice rest = slice_of(cgroup), parent = {0}, id = {0};
    while (rest.len && !id.len) {
        struct slice name = slice_cut(&rest, '/');
        id = id_in(parent, name);
        parent = name;
    }
    return id;
}

static void search_stores(const struct rules *rules, uid_t owner, const char *namespace,
                          struct container *container)
{
    _cleanup_(strings_free) struct strings folders = {0};
    store_list_folders(rules, owner, &folders);
    array_each(folder, &folders) {
        const struct store store = {*folder, owner};
        if ((!namespace &&
             (docker_describe(&store, container) || podman_describe(&store, container))) ||
            containerd_describe(&store, namespace, container))
            return;
    }
}

/* containerd's own client lets the user choose an id, and makes the cgroup "/NAMESPACE/ID". */
static bool identify_by_name(const struct rules *rules, const char *cgroup,
                             struct container *container)
{
    struct slice rest = slice_from(slice_of(cgroup), 1);
    struct slice first = slice_cut(&rest, '/'), second = slice_cut(&rest, '/');
    if (!second.len || slice_find(first, ".slice"))
        return false;
    _cleanup_free_ char *namespace = xmemdup(first.data, first.len);
    container->id = xmemdup(second.data, second.len);
    search_stores(rules, 0, namespace, container);
    if (!container->runtime)
        container_free(container);
    return container->id != NULL;
}

enum container_origin container_identify(const struct rules *rules, const char *cgroup,
                                         struct container *container)
{
    struct slice id = find_id(cgroup);
    if (!id.len)
        return identify_by_name(rules, cgroup, container) ? CONTAINER_OF_ROOT : CONTAINER_NONE;

    /* systemd lets users name their cgroups, so those are looked up in the user's own engines. */
    uid_t owner =
        text_starts_with(cgroup, USER_SLICE) ? strtoul(cgroup + strlen(USER_SLICE), NULL, 10) : 0;
    container->id = xmemdup(id.data, id.len);
    if (id.len == ID_LEN)
        search_stores(rules, owner, NULL, container);
    return !owner && (container->runtime || id.len == BUILD_ID_LEN) ? CONTAINER_OF_ROOT
                                                                    : CONTAINER_UNVERIFIED;
}
