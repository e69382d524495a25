/* From a cgroup's path to the container that it belongs to. */
#pragma once

#include "facts/container.h"
#include "rules/rules.h"

enum container_origin {
    CONTAINER_NONE,       /* the cgroup is no container's */
    CONTAINER_UNVERIFIED, /* it may be an unprivileged user's invention */
    CONTAINER_OF_ROOT,    /* only root can have made its cgroup */
};

/* Fills in what is known. If no engine has a record of the container, that is only its id. */
enum container_origin container_identify(const struct rules *rules, const char *cgroup,
                                         struct container *container);
