#include "broker/auth/endpoint.h"

#include "base/glob.h"
#include "base/text.h"
#include "broker/auth/document.h"
#include "broker/auth/realms.h"
#include "broker/auth/sigv4.h"
#include "broker/exchange/provider.h"

/* Whether a path's last segment fits one of the patterns, in any spelling that a server accepts. */
static bool is_named(const struct http_message *request, const char *const *patterns)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    struct slice path = slice_percent_decode(message_path(request), &decoded), name = {"", 0};
    while (path.len) {
        struct slice segment = slice_cut(&path, '/');
        if (segment.len)
            name = slice_cut(&segment, ';');
    }
    if (slice_is_any(slice_tail(name, strlen(".json")), ".json"))
        name.len -= strlen(".json");
    _cleanup_free_ char *text = xmemdup(name.data, name.len);
    while (*patterns && !glob_text(*patterns, text))
        patterns++;
    return *patterns;
}

bool endpoint_is_for_logins(const struct http_message *request)
{
    static const char *const names[] = {"*token*",   "*auth*",   "*login*",    "*logout*",
                                        "*refresh*", "*revoke*", "introspect", "sign*in",
                                        "session*",  "exchange", NULL};
    return is_named(request, names);
}

bool endpoint_is_metadata(const struct exchange *exchange)
{
    return hosts_match(rules_group(exchange->session->rules, "metadata"), exchange->route.host,
                       NULL, exchange->route.port);
}

static bool has_parameter(const struct http_message *request, const char *name)
{
    return document_find(SYNTAX_FORM, message_query(request), name, NULL) ||
           (request->body.len && document_find(document_syntax_of(request),
                                               slice_of_buffer(&request->body), name, NULL));
}

/* The service is part of what is signed, so a client cannot disguise it. */
static enum token_chance chance_at_aws(const struct exchange *exchange)
{
    _cleanup_(sigv4_free) struct sigv4 signature = {0};
    if (sigv4_parse(&signature, &exchange->request))
        return TOKEN_UNLIKELY;
    if (slice_is(signature.service, "sts"))
        return TOKEN_EXPECTED;
    if (slice_is_any(signature.service, "iam|ecr|ecr-public|eks-auth"))
        return TOKEN_POSSIBLE;
    /* S3 Express answers CreateSession with keys. */
    bool issues = slice_is(signature.service, "s3express")
                      ? slice_starts(message_query(&exchange->request), "session")
                      : slice_is(signature.service, "codeartifact") &&
                            endpoint_is_for_logins(&exchange->request);
    return issues ? TOKEN_POSSIBLE : TOKEN_UNLIKELY;
}

static enum token_chance chance_of_get(const struct exchange *exchange)
{
    static const char *const services[] = {"token", "auth", "access_token", NULL};
    static const char *const with_login[] = {"token", "auth", "credentials", NULL};
    const struct http_message *request = &exchange->request;
    if (endpoint_is_metadata(exchange) || (exchange->logins.count && is_named(request, with_login)))
        return TOKEN_POSSIBLE;
    bool is_asked = has_parameter(request, "service") || has_parameter(request, "scope") ||
                    has_parameter(request, "grant_type");
    return is_asked && is_named(request, services) ? TOKEN_POSSIBLE : TOKEN_UNLIKELY;
}

/* Vault's paths end in a user's or a role's name. */
static bool is_vault_login(const struct http_message *request)
{
    struct slice path = message_path(request);
    return slice_starts(path, "/v1/") &&
           (slice_find(path, "/auth/") || slice_find(path, "/sys/wrapping/unwrap"));
}

static enum token_chance chance_of_post(const struct exchange *exchange)
{
    static const char *const with_login[] = {"*token",  "*tokens",  "*auth",    "authenticate",
                                             "login",   "*refresh", "exchange", "*api?key",
                                             "oauth.*", "rotate",   NULL};
    static const char *const without[] = {"token", "access_token", NULL};
    const struct http_message *request = &exchange->request;
    if (exchange_is_prompt(exchange))
        return TOKEN_UNLIKELY;
    if (has_parameter(request, "grant_type") && endpoint_is_for_logins(request))
        return TOKEN_EXPECTED;
    if (is_vault_login(request))
        return TOKEN_POSSIBLE;
    return is_named(request, exchange->logins.count ? with_login : without) ? TOKEN_POSSIBLE
                                                                            : TOKEN_UNLIKELY;
}

enum token_chance endpoint_token_chance(const struct exchange *exchange)
{
    const struct http_message *request = &exchange->request;
    if (exchange->signer)
        return chance_at_aws(exchange);
    if (exchange->refresh_token || realms_next(exchange, NULL) ||
        (exchange->logins.count && has_parameter(request, "WebIdentityToken")))
        return TOKEN_EXPECTED;
    return text_equal(request->method, "GET") ? chance_of_get(exchange) : chance_of_post(exchange);
}
