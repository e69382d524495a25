/* What a trace says about how the task used its credentials, and how well it was watched. */
#pragma once

#include "audit/inventory.h"

/* How the recorded run used one credential. */
struct usage {
    struct strings hosts; /* where its value was sent */
    bool read;            /* its file was read, or its variable looked up */
    bool scanned;
};

struct recording {
    char *sensor;
    struct strings gaps; /* their causes */
    struct table *by_origin;
    struct table *by_fingerprint;
};

int recording_new(struct recording **out, const char *path);
void recording_free(struct recording **recording);

/* Fingerprints are keyed anew for each watch, so a credential is known by its kind and origin. */
const struct usage *recording_usage(const struct recording *recording,
                                    const struct found_secret *secret);
