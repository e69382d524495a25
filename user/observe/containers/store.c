#include "observe/containers/store.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

#include "secrets/discover.h"
#include "system/untrusted.h"

#define HOST_INIT 1
#define FILE_MAX ((size_t)64 << 20)
#define LABELS_MAX 256
#define LABEL_LEN_MAX 512

/* The settings that move an engine's folder. */
static const struct folder_setting {
    const char *file;
    enum file_format format;
    const char *table, *key;
} folder_settings[] = {
    {"docker/daemon.json", FORMAT_JSON, NULL, "data-root"},
    {"containerd/config.toml", FORMAT_TOML, NULL, "root"},
    {"containers/storage.conf", FORMAT_TOML, "storage", "graphroot"},
};

/* A user's link must not make credtrace read a file of someone else's. */
int store_open(const struct store *store, const char *name)
{
    _cleanup_free_ char *path = xformat("%s/%s", store->folder, name);
    _cleanup_close_ int fd =
        store->owner ? untrusted_open_path(HOST_INIT, path) : untrusted_open_host_entry(path);
    struct stat status;
    if (fd >= 0 && store->owner && (fstat(fd, &status) || status.st_uid != store->owner))
        return -EACCES;
    return fd < 0 ? fd : untrusted_reopen(fd);
}

int store_read(const struct store *store, const char *name, struct buffer *out)
{
    _cleanup_close_ int fd = store_open(store, name);
    return fd < 0 ? fd : buffer_read_fd(out, fd, FILE_MAX);
}

int store_read_foreign(const char *path, struct buffer *out)
{
    _cleanup_close_ int found = untrusted_open_path(HOST_INIT, path);
    _cleanup_close_ int fd = found < 0 ? found : untrusted_reopen(found);
    return fd < 0 ? fd : buffer_read_fd(out, fd, FILE_MAX);
}

static void add_moved_folders(const struct store *configuration, struct strings *folders)
{
    for (size_t i = 0; i < ARRAY_SIZE(folder_settings); i++) {
        const struct folder_setting *setting = &folder_settings[i];
        _cleanup_(buffer_free) struct buffer text = {0};
        if (store_read(configuration, setting->file, &text))
            continue;
        _cleanup_(json_wipe) cJSON *root =
            discover_parse(setting->format, buffer_text(&text), text.len);
        const char *folder =
            json_get_text(setting->table ? json_get(root, setting->table) : root, setting->key);
        if (folder && *folder == '/')
            strings_add_once(folders, folder);
    }
}

static char *find_home(uid_t uid)
{
    _cleanup_close_ int fd = store_open(&(struct store){.folder = "/etc"}, "passwd");
    FILE *file = fd < 0 ? NULL : fdopen(take_fd(fd), "r");
    if (!file)
        return NULL;
    const struct passwd *entry;
    while ((entry = fgetpwent(file)) && entry->pw_uid != uid)
        continue;
    char *home = entry ? xstrdup(entry->pw_dir) : NULL;
    fclose(file);
    return home;
}

void store_list_folders(const struct rules *rules, uid_t owner, struct strings *folders)
{
    if (!owner) {
        add_moved_folders(&(struct store){.folder = "/etc"}, folders);
        strings_merge(folders, &rules->lists[LIST_CONTAINER_FOLDERS].texts);
        return;
    }
    _cleanup_free_ char *home = find_home(owner);
    if (!home)
        return;
    _cleanup_free_ char *configuration = xformat("%s/.config", home);
    add_moved_folders(&(struct store){configuration, owner}, folders);
    array_each(folder, &rules->lists[LIST_HOME_CONTAINER_FOLDERS].texts)
        *array_push(folders) = xformat("%s/%s", home, *folder);
}

bool store_any_exists(const struct rules *rules)
{
    _cleanup_(strings_free) struct strings folders = {0};
    store_list_folders(rules, 0, &folders);
    array_each(folder, &folders) {
        _cleanup_close_ int fd = untrusted_open_host_entry(*folder);
        if (fd >= 0)
            return true;
    }
    return false;
}

void labels_add(struct strings *labels, const char *key, const char *value)
{
    if (labels->count < LABELS_MAX && strlen(key) + strlen(value) < LABEL_LEN_MAX)
        *array_push(labels) = xformat("%s=%s", key, value);
}

void labels_add_object(struct strings *labels, const cJSON *object)
{
    for (const cJSON *label = cJSON_IsObject(object) ? object->child : NULL; label;
         label = label->next) {
        if (cJSON_IsString(label))
            labels_add(labels, label->string, label->valuestring);
    }
}

void secrets_add_targets(struct container *container, const cJSON *secrets, const char *key)
{
    for (const cJSON *secret = secrets ? secrets->child : NULL; secret; secret = secret->next) {
        const char *target = json_get_text(secret, key);
        if (target && *target == '/')
            strings_add_once(&container->secret_mounts, target);
    }
}
