/* An issuer mints a credential for one sandbox, in answer to one request over HTTP. */
#pragma once

#include "broker/exchange/exchange.h"
#include "broker/source/value.h"

/* A credential is renewed within this time, whatever its issuer says. */
#define MINTED_SECONDS_MAX 86400

/* Whom a credential is minted for. */
struct mint_order {
    const struct rules *rules;
    const struct credential_source *source;
    const char *sandbox;
    const struct strings *grant_names; /* as for grant_is_held() */
};

struct issuer {
    /* To free. */
    char *(*url)(const struct credential_source *source);
    /* Sets the request's headers and body. Returns false, with a problem in the value. */
    bool (*prepare)(const struct mint_order *order, struct http_message *request,
                    struct source_value *value);
    /* Reads a response of success. */
    void (*read)(const struct http_message *response, struct source_value *value);
    const char *error_field; /* of a response of failure: it names the cause. May be NULL */
};

extern const struct issuer github_issuer;
extern const struct issuer sts_issuer;
extern const struct issuer oauth_issuer;

/* The handler is called exactly once. The order need not outlast this call. */
void issuer_mint(struct broker_session *session, const struct mint_order *order,
                 source_handler *handler, void *context);
/* Does all but send the request, to find mistakes in the source at the start. */
bool issuer_rehearse(const struct mint_order *order, struct source_value *value);

/* For issuers. Appends a field to a form, unless its value is NULL. */
void form_add(struct buffer *form, const char *name, const char *value);
/* Sets the lifetime from an expiry in RFC 3339, by the issuer's clock if the response has one. */
void issuer_read_expiry(const struct http_message *response, const char *expiry,
                        struct source_value *value);
