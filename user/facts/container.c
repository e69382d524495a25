#include "facts/container.h"

#include "base/text.h"

static struct strings copy_texts(const text_list *texts)
{
    struct strings copy = {0};
    array_each(text, texts)
        strings_add(&copy, *text);
    return copy;
}

struct container container_from_fact(const struct container_fact *fact)
{
    return (struct container){
        .id = xstrdup(fact->id),
        .runtime = xstrdup(fact->runtime),
        .name = xstrdup(fact->name),
        .image = xstrdup(fact->image),
        .labels = copy_texts(&fact->labels),
        .pod = xstrdup(fact->pod),
        .pod_id = xstrdup(fact->pod_id),
        .namespace = xstrdup(fact->namespace),
        .pod_labels = copy_texts(&fact->pod_labels),
    };
}

struct container_fact container_as_fact(const struct container *container)
{
    return (struct container_fact){
        .id = container->id,
        .runtime = container->runtime,
        .name = container->name,
        .image = container->image,
        .labels = text_list_of(&container->labels),
        .pod = container->pod,
        .pod_id = container->pod_id,
        .namespace = container->namespace,
        .pod_labels = text_list_of(&container->pod_labels),
    };
}

void container_free(struct container *container)
{
    free(container->id);
    free(container->runtime);
    free(container->name);
    free(container->image);
    strings_free(&container->labels);
    free(container->pod);
    free(container->pod_id);
    free(container->namespace);
    strings_free(&container->pod_labels);
    strings_free(&container->secret_mounts);
    *container = (struct container){0};
}

/* A colon before the last slash belongs to the registry's port. */
size_t image_name_len(const char *image)
{
    const char *last = path_basename(image);
    return last - image + strcspn(last, ":@");
}
