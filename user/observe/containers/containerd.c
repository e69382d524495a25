/* containerd has a bucket for each container in its bbolt database, with Kubernetes' among them. */
#include "base/text.h"
#include "observe/containers/bolt.h"
#include "observe/containers/store.h"
#include "observe/sandboxes/sandbox.h"
#include "system/untrusted.h"

#define DATABASE "io.containerd.metadata.v1.bolt/meta.db"
#define KUBERNETES_NAMESPACE "k8s.io"
/* Docker's containers are here too, but without their names. */
#define DOCKER_NAMESPACE "moby"

static void read_labels(int fd, const char *namespace, const char *id, struct strings *labels)
{
    _cleanup_(bolt_entries_free) bolt_entries entries = {0};
    bolt_list(fd, (const char *[]){"v1", namespace, "containers", id, "labels", NULL}, &entries);
    array_each(entry, &entries)
        labels_add(labels, entry->key, buffer_text(&entry->value));
}

/* The OCI specification is JSON, as the last field of a protobuf message. */
static cJSON *parse_spec(const struct buffer *message)
{
    static const char start[] = "{\"ociVersion\"";
    const char *text =
        message ? memmem(buffer_text(message), message->len, start, strlen(start)) : NULL;
    cJSON *spec = NULL;
    if (text)
        json_parse(&spec, text, message->data + message->len - text, NULL);
    return spec;
}

static void replace(char **field, const char *text)
{
    if (!text)
        return;
    free(*field);
    *field = xstrdup(text);
}

/*
 * An image can bring labels of any name, so the pod's names are taken from the annotations, which
 * only the CRI plugin writes. The pod's labels are those of its sandbox container.
 */
static void describe_pod(int fd, const cJSON *annotations, struct container *container)
{
    const char *sandbox = json_get_text(annotations, "io.kubernetes.cri.sandbox-id");
    replace(&container->name, json_get_text(annotations, "io.kubernetes.cri.container-name"));
    replace(&container->image, json_get_text(annotations, "io.kubernetes.cri.image-name"));
    replace(&container->pod, json_get_text(annotations, "io.kubernetes.cri.sandbox-name"));
    replace(&container->pod_id, json_get_text(annotations, "io.kubernetes.cri.sandbox-uid"));
    replace(&container->namespace,
            json_get_text(annotations, "io.kubernetes.cri.sandbox-namespace"));

    _cleanup_(strings_free) struct strings labels = {0};
    if (sandbox)
        read_labels(fd, KUBERNETES_NAMESPACE, sandbox, &labels);
    array_each(label, &labels) {
        if (!text_starts_with(*label, "io.kubernetes.") &&
            !text_starts_with(*label, "io.cri-containerd."))
            strings_add(&container->pod_labels, *label);
    }
}

/* The kubelet has each volume in a folder of its type, and mounts a subPath from a second place. */
static bool is_secret_volume(const char *source)
{
    const char *subpaths = strstr(source, "/volume-subpaths/");
    if (!subpaths)
        return strstr(source, KUBELET_SECRETS);
    const char *name = subpaths + strlen("/volume-subpaths/");
    _cleanup_free_ char *volume = xformat("%.*s" KUBELET_SECRETS "%.*s", (int)(subpaths - source),
                                          source, (int)strcspn(name, "/"), name);
    _cleanup_close_ int fd = untrusted_open_entry(1, volume);
    return fd >= 0;
}

static void find_secret_mounts(const cJSON *mounts, struct container *container)
{
    for (const cJSON *mount = mounts ? mounts->child : NULL; mount; mount = mount->next) {
        const char *source = json_get_text(mount, "source"),
                   *target = json_get_text(mount, "destination");
        if (source && target && is_secret_volume(source))
            *array_push(&container->secret_mounts) =
                xmemdup(target, strlen(target) - text_ends_with(target, "/"));
    }
}

static bool describe_in(int fd, const char *namespace, struct container *container)
{
    _cleanup_(bolt_entries_free) bolt_entries record = {0};
    if (text_equal(namespace, DOCKER_NAMESPACE) ||
        bolt_list(fd, (const char *[]){"v1", namespace, "containers", container->id, NULL},
                  &record))
        return false;

    const struct buffer *image = bolt_value(&record, "image");
    read_labels(fd, namespace, container->id, &container->labels);
    container->runtime = xstrdup("containerd");
    container->name = xstrdup(environment_get(&container->labels, "nerdctl/name") ?: container->id);
    container->image = image && image->len ? xstrdup(image->data) : NULL;
    if (text_equal(namespace, KUBERNETES_NAMESPACE)) {
        _cleanup_(json_wipe) cJSON *spec = parse_spec(bolt_value(&record, "spec"));
        describe_pod(fd, json_get(spec, "annotations"), container);
        find_secret_mounts(json_get(spec, "mounts"), container);
    }
    return true;
}

bool containerd_describe(const struct store *store, const char *namespace,
                         struct container *container)
{
    _cleanup_close_ int fd = store_open(store, DATABASE);
    if (fd < 0 || namespace)
        return fd >= 0 && describe_in(fd, namespace, container);

    _cleanup_(bolt_entries_free) bolt_entries namespaces = {0};
    bolt_list(fd, (const char *[]){"v1", NULL}, &namespaces);
    array_each(each, &namespaces) {
        if (describe_in(fd, each->key, container))
            return true;
    }
    return false;
}
