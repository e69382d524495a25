/*
 * The folders in which container engines keep their state. credtrace reads a container's name from
 * there, and not from the engine's socket: that would give it control of the engine, and the answer
 * could come after the container's first events.
 */
#pragma once

#include <sys/types.h>

#include "base/json.h"
#include "facts/container.h"
#include "rules/rules.h"

struct store {
    const char *folder;
    uid_t owner; /* of a rootless engine, or 0 */
};

/* Appends the folders that the engines of this user, or of root, may have. */
void store_list_folders(const struct rules *rules, uid_t owner, struct strings *folders);
/* Whether root has an engine on this machine. */
bool store_any_exists(const struct rules *rules);

/* Opens a file in the folder for reading, or returns -errno. */
int store_open(const struct store *store, const char *name);
int store_read(const struct store *store, const char *name, struct buffer *out);
/* Reads a file of the host's that a record names, and that anyone may have chosen. */
int store_read_foreign(const char *path, struct buffer *out);

/*
 * Each looks for the container with container->id, and fills in the rest if it is there. Records
 * hold the container's environment, so all that is read is wiped.
 */
bool docker_describe(const struct store *store, struct container *container);
bool podman_describe(const struct store *store, struct container *container);
/* With a NULL namespace, it searches all of containerd's namespaces. */
bool containerd_describe(const struct store *store, const char *namespace,
                         struct container *container);

/* Labels past the limits in docs/containers.md are left out. */
void labels_add(struct strings *labels, const char *key, const char *value);
void labels_add_object(struct strings *labels, const cJSON *object);
/* Each secret in the list may have this key, with a path that is used in place of /run/secrets. */
void secrets_add_targets(struct container *container, const cJSON *secrets, const char *key);
