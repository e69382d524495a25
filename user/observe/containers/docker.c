/* Docker has a JSON file for each container. */
#include "observe/containers/store.h"
#include "secrets/discover.h"

#define COMPOSE_FILES_MAX 16

/* To Docker, a secret of Compose is a mount like any other. Only the project's files tell. */
static void find_compose_secrets(const cJSON *labels, struct container *container)
{
    const char *service = json_get_text(labels, "com.docker.compose.service");
    const char *files = json_get_text(labels, "com.docker.compose.project.config_files");
    struct slice rest = slice_of(service && files ? files : "");
    for (int i = 0; i < COMPOSE_FILES_MAX && rest.len; i++) {
        struct slice name = slice_cut(&rest, ',');
        _cleanup_free_ char *path = xmemdup(name.data, name.len);
        _cleanup_(buffer_free) struct buffer text = {0};
        if (store_read_foreign(path, &text))
            continue;
        _cleanup_(json_wipe) cJSON *project =
            discover_parse(FORMAT_YAML, buffer_text(&text), text.len);
        const cJSON *settings = json_get(json_get(project->child, "services"), service);
        secrets_add_targets(container, json_get(settings, "secrets"), "target");
    }
}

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
    find_compose_secrets(json_get(config, "Labels"), container);
    return true;
}
