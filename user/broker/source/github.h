/* Works out what a GitHub App's installation token is limited to. */
#pragma once

#include "rules/rules.h"

struct token_scope {
    struct strings repositories; /* "owner/name", in lower case. Empty if it has all of the App's */
    bool names_any;              /* some grant has "repositories" */
    bool is_read_only;
};

/* From the grants that a sandbox holds, and that name the source's credential. */
void github_token_scope(const struct rules *rules, const struct credential_source *source,
                        const struct strings *grant_names, struct token_scope *scope);
void token_scope_free(struct token_scope *scope);
