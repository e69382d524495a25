/*
 * Tells which repositories a request is about, and whether it could change one. It knows git's
 * smart HTTP, Git LFS, the REST APIs of GitHub, GitLab, Gitea and Bitbucket, and OCI registries.
 */
#pragma once

#include "broker/exchange/exchange.h"

struct repository_use {
    bool is_scoped;       /* the request can reach no repository but these, which may be none */
    struct strings names; /* in lower case, without ".git" */
    bool writes;          /* true for all that is not known to be a read */
    bool is_transfer;     /* it is part of a clone, a pull or a push, and not a call of an API */
};

bool repository_needs_body(const struct http_message *request);
void repository_use_read(struct repository_use *use, const struct exchange *exchange);
bool repository_fits(const char *pattern, const char *name);
