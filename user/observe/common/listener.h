/* Lets the broker see the secrets and credential files that are found before the watch. */
#pragma once

#include "base/slice.h"
#include "secrets/discover.h"

struct searched_file {
    const char *path;
    int fd;
    const struct credential_kind *kind;
    const struct credential_file *entry;
    struct slice text;
    bool is_whole;      /* the text is all of the file */
    bool is_understood; /* it holds no more secrets than were found */
    bool is_malformed;
};

/* Origins and paths are not redacted here. */
struct discovery_listener {
    void (*secret)(const struct finding *finding, const char *origin, void *context);
    void (*file)(const struct searched_file *file, void *context);
    /* Asked of a secret that is found later: whether --pass has let its origin in. */
    bool (*is_passed)(const char *origin, void *context);
    void *context;
};
