/*
 * The entries of the "sources" section. Each says where the broker gets the credential that a
 * sandbox knows by one variable. A rule file says only where a secret is, and never holds one.
 */
#pragma once

#include "base/array.h"

#define SOURCES_MAX 256
/* The kind of the variables and files that sources read. */
#define SOURCE_SECRET_KIND "source-secret"
#define AWS_KEY_ID_VARIABLE "AWS_ACCESS_KEY_ID"
#define AWS_KEY_VARIABLE "AWS_SECRET_ACCESS_KEY"
#define AWS_SESSION_VARIABLE "AWS_SESSION_TOKEN"

enum source_method {
    METHOD_READ, /* from a variable or a file */
    METHOD_COMMAND,
    /* The rest mint a credential for each sandbox. */
    METHOD_GITHUB_APP,
    METHOD_AWS_STS,
    METHOD_OAUTH,
};

/* At most one of the two is set. */
struct secret_place {
    char *env;
    char *file;
};

struct credential_source {
    char *variable;
    char *kind; /* or NULL to go by the variable's name and value */
    enum source_method method;
    /* The credential itself, or what the broker logs in with at the issuer. */
    struct secret_place secret;
    struct strings command;
    uint64_t refresh; /* seconds that a command's output is used for */

    char *url;    /* the issuer's, or NULL for the usual one */
    char *client; /* the id of the GitHub App, or of the OAuth client */
    struct {
        char *installation;
        char *permissions; /* JSON, or NULL */
    } github;
    struct {
        char *role;
        char *region;
        char *external_id;
        char *policy; /* JSON */
        uint64_t duration;
    } aws;
    struct {
        char *scope;
        char *audience;
        bool secret_in_body;
    } oauth;
    char *json; /* the entry as it was written */
};

static inline bool source_mints(const struct credential_source *source)
{
    return source->method >= METHOD_GITHUB_APP;
}

void credential_source_free(struct credential_source *source);
