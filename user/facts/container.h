/* A container's description that owns its strings, for those who keep a container_fact. */
#pragma once

#include "facts/fact.h"

/* The members are those of struct container_fact, but for the last. */
struct container {
    char *id;
    char *runtime;
    char *name;
    char *image;
    struct strings labels;
    char *pod;
    char *pod_id;
    char *namespace;
    struct strings pod_labels;
    struct strings secret_mounts; /* where its engine has put secrets */
};

struct container container_from_fact(const struct container_fact *fact);
/* The fact borrows from the container. */
struct container_fact container_as_fact(const struct container *container);
void container_free(struct container *container);

/* The length of an image's name without its tag and digest. */
size_t image_name_len(const char *image);
