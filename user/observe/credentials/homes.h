/* The homes that a secret has from where it was found, and from the settings beside it. */
#pragma once

#include "observe/credentials/credentials.h"

/* As in a credential_fact. The hosts are redacted. */
struct found_homes {
    struct strings certain;
    struct strings likely;
    bool bound;
};

void homes_find(struct found_homes *homes, const struct finding_source *source,
                const struct finding *finding, fingerprint_t fingerprint);
/* The fact borrows the lists. */
void homes_describe(const struct found_homes *homes, struct credential_fact *fact);
void found_homes_free(struct found_homes *homes);
