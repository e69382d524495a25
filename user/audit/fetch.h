/*
 * One anonymous HTTP GET, straight to its host. It uses no proxy, since a proxy's URL may hold a
 * password, and follows no redirect.
 */
#pragma once

#include "base/address.h"
#include "base/buffer.h"

#define FETCH_TIMEOUT_SECONDS 3

struct target {
    bool tls;
    char *authority; /* as it was written */
    char *host;
    uint16_t port;
    char *path; /* with the query */
};

enum fetch_outcome {
    FETCH_ANSWERED,
    FETCH_UNREACHABLE,
    FETCH_UNCLEAR, /* the name is unknown, or what came back was not HTTP */
};

struct reply {
    enum fetch_outcome outcome;
    const char *problem; /* what went wrong, unless the host answered */
    struct address address;
    int status;
    struct buffer text; /* the head, and the start of the body */
    size_t body;        /* the offset in text at which the body starts */
};

/* Returns NULL, or what is wrong with the URL. Free the target in either case. */
const char *target_parse(struct target *target, const char *url);
void target_free(struct target *target);

struct reply fetch(const struct target *target);
/* The name (to free) of the first header that fits a glob_text() pattern, or NULL. */
char *reply_header(const struct reply *reply, const char *pattern);
void reply_free(struct reply *reply);
