/* Decides which grants a request fits, and says why when it fits none. */
#pragma once

#include "broker/grants/models.h"
#include "broker/grants/repository.h"

struct grant_list {
    const struct grant **items;
    size_t count;
    size_t capacity;
};

/* What a request asks for. A part that no grant of its host narrows is not read. */
struct request_scope {
    const struct exchange *exchange;
    /* Copies, since later filters put real values into the request. Both are NULL for a relay. */
    char *method;
    char *path;
    const char *ambiguity;                 /* see target_ambiguity() */
    const struct model_endpoint *endpoint; /* NULL unless it is a prompt */
    struct repository_use repository;
    bool reads_models;
    struct model_use models;
};

bool grant_names(const struct grant *grant, const struct brokered *credential);
/* False for a token that a server gave out with no login, as a registry does for a public pull. */
bool login_needs_grant(const struct brokered *login);

/* The grants that are in force at a host. The list is empty if the host is not narrowed. */
void grants_of_host(const struct rules *rules, const char *host, uint16_t port,
                    struct grant_list *grants);

/* False if the host has grants, and all of them are for other leases. */
bool grants_open_host(const struct broker_session *session, const char *host, uint16_t port);

enum body_need request_scope_body_need(const struct exchange *exchange,
                                       const struct grant_list *grants);
void request_scope_read(struct request_scope *scope, const struct exchange *exchange,
                        const struct grant_list *grants);
void request_scope_free(struct request_scope *scope);

/* For a sentence. The name that the sandbox chose under a wildcard could hold a secret. */
const char *grant_host_text(const struct grant *grant);
bool grant_has_expired(const struct grant *grant, const struct broker_session *session,
                       uint64_t now);
/*
 * Each credential that the request carries must be named by a grant that the request fits. A
 * request that carries none must fit any grant. Lists all such grants, or else returns false and
 * writes a sentence about the grant that came nearest.
 */
bool grants_fit(const struct grant_list *grants, const struct request_scope *scope, uint64_t now,
                struct grant_list *fitting, struct buffer *why);
