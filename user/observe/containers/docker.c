/* Docker has a JSON file for each container. */
#include "observe/containers/store.h"

bool docker_describe(const struct store *store, struct container *container)
{
    _cleanup_free_ char *path = xformat("containers/%s/config.v2.json", container->id);
    _cleanup_(buffer_free) struct buffer text = {0};
    _cleanup_(json_wipe) cJSON *record = NULL;
    if (store_read(store, path, &text) || json_parse(&record, buffer_text(&text), text.len, NULL))
        return false;

    const cJSON *config = json_get(record, "Config");
    const char *name = json_get_text(record, "Name");
    container->runtime = xstrdup("docker");
    container->name = xstrdup(name && *name == '/' ? name + 1 : name);
    container->image = xstrdup(json_get_text(config, "Image"));
    labels_add_object(&container->labels, json_get(config, "Labels"));
    return true;
}
