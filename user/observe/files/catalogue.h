/*
 * Says which paths are credential files: those that the rules name, those that a variable such as
 * KUBECONFIG points at, and a pod's mounted Secrets.
 */
#pragma once

#include "observe/sandboxes/actor.h"

struct catalogue;

/* What the rules make of a path. */
struct file_class {
    const struct credential_kind *kind;
    const struct credential_file *entry;
    const char *path;
};

struct catalogue *catalogue_new(const struct observer_shared *shared);
void catalogue_free(struct catalogue **catalogue);

/* Has the sensor report the paths that the rules name. */
void catalogue_watch_paths(const struct catalogue *catalogue);
/*
 * If the rules know the variable, the files that it names or moves become credential files in the
 * sandbox. Appends to paths those that it names outright.
 */
void catalogue_follow_variable(struct catalogue *catalogue, const struct observed_sandbox *sandbox,
                               const char *name, const char *value, const char *directory,
                               struct strings *paths);

/* Returns false if the path is no credential file in that sandbox. The class borrows the path. */
bool catalogue_classify(struct catalogue *catalogue, const struct observed_sandbox *sandbox,
                        const char *path, struct file_class *class);
/* Whether a variable or a mount of any sandbox can make this path a credential file. */
bool catalogue_is_pointed_at(struct catalogue *catalogue, const char *path);
/* Appends the files that variables name. */
void catalogue_list_pointed(const struct catalogue *catalogue, struct strings *paths);
