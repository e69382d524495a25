/* ECS's container.* and orchestrator.* fields. */
#include "base/text.h"
#include "output/ecs/fields.h"

static void add_image(struct json_writer *json, const char *image)
{
    size_t len = image_name_len(image);
    const char *digest = strchr(image, '@');
    _cleanup_free_ char *name = xmemdup(image, len);
    _cleanup_free_ char *tag =
        image[len] == ':' ? xmemdup(image + len + 1, strcspn(image + len + 1, "@")) : NULL;
    json_open(json, "image");
    json_text(json, "name", name);
    if (tag)
        json_texts(json, "tag", (const char *[]){tag}, 1);
    if (digest) {
        json_open(json, "hash");
        json_texts(json, "all", (const char *[]){digest + 1}, 1);
        json_close(json);
    }
    json_close(json);
}

/*
 * A search engine reads a dot in a key as nesting, and would refuse a record that has both "app"
 * and "app.kubernetes.io/name". So a dot becomes '_', as it does in Elastic's own agents.
 */
static void add_labels(struct json_writer *json, const struct strings *labels)
{
    _cleanup_(strings_free) struct strings keys = {0};
    json_open(json, "labels");
    array_each(label, labels) {
        size_t len = strcspn(*label, "=");
        _cleanup_free_ char *key = xmemdup(*label, len);
        for (char *dot = key; (dot = strchr(dot, '.'));)
            *dot = '_';
        if (len && (*label)[len] && strings_add_once(&keys, key))
            json_member_text(json, key, *label + len + 1);
    }
    json_close(json);
}

static void add_pod_labels(struct json_writer *json, const struct strings *labels)
{
    json_open_list(json, "label");
    array_each(label, labels) {
        _cleanup_free_ char *text = xstrdup(*label);
        char *equals = strchr(text, '=');
        if (equals)
            *equals = ':';
        json_text(json, NULL, text);
    }
    json_close_list(json);
}

static void add_pod(struct ecs *ecs, const struct container *container)
{
    struct json_writer *json = &ecs->json;
    json_open(json, "orchestrator");
    json_text(json, "type", "kubernetes");
    json_text(json, "namespace", container->namespace);
    json_open(json, "resource");
    json_text(json, "type", "pod");
    json_text(json, "name", container->pod);
    if (ecs->detail > DETAIL_BARE)
        json_text(json, "id", container->pod_id);
    if (ecs->detail == DETAIL_FULL && container->pod_labels.count)
        add_pod_labels(json, &container->pod_labels);
    json_close(json);
    json_close(json);
}

void ecs_container(struct ecs *ecs, const struct container *container)
{
    struct json_writer *json = &ecs->json;
    if (container && container->pod)
        add_pod(ecs, container);
    if (!container || !container->id)
        return;

    json_open(json, "container");
    json_text(json, "id", container->id);
    json_text(json, "name", container->name);
    json_text(json, "runtime", container->runtime);
    if (container->image)
        add_image(json, container->image);
    if (ecs->detail == DETAIL_FULL && container->labels.count)
        add_labels(json, &container->labels);
    json_close(json);
}
