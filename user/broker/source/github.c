/* Mints installation tokens, as "Authenticating as a GitHub App installation" describes. */
#include "broker/source/github.h"

#include <openssl/evp.h>
#include <sodium.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "broker/common/pem.h"
#include "broker/grants/reach.h"
#include "broker/source/issuer.h"

#define API_VERSION "2022-11-28"
/* GitHub advises an issue time in the past, and refuses an expiry that is over ten minutes away. */
#define JWT_SECONDS_BEFORE 60
#define JWT_SECONDS_AFTER 300
#define REPOSITORIES_MAX 500

void github_token_scope(const struct rules *rules, const struct credential_source *source,
                        const struct strings *grant_names, struct token_scope *scope)
{
    bool has_wildcard = false;
    *scope = (struct token_scope){.is_read_only = true};
    array_each(grant, &rules->grants) {
        if (!grant_is_held(grant, grant_names) || !grant_names_source(rules, grant, source))
            continue;
        scope->is_read_only &= !grant->push;
        array_each(pattern, &grant->repositories) {
            _cleanup_free_ char *name = xstrdup(*pattern);
            text_to_lower(name, strlen(name));
            strings_add_once(&scope->repositories, name);
            has_wildcard |= strpbrk(name, "*?") != NULL;
        }
    }
    scope->names_any = scope->repositories.count;
    if (has_wildcard)
        strings_free(&scope->repositories);
}

void token_scope_free(struct token_scope *scope)
{
    strings_free(&scope->repositories);
}

static char *github_url(const struct credential_source *source)
{
    const char *root = source->url ?: "https://api.github.com";
    return xformat("%s%sapp/installations/%s/access_tokens", root,
                   text_ends_with(root, "/") ? "" : "/", source->github.installation);
}

static void add_jwt_part(struct buffer *jwt, struct slice part)
{
    buffer_add(jwt, ".", jwt->len > 0);
    slice_encode_base64(part, sodium_base64_VARIANT_URLSAFE_NO_PADDING, jwt);
}

static bool sign_jwt(struct buffer *jwt, EVP_PKEY *key)
{
    _cleanup_(buffer_free) struct buffer signature = {0};
    size_t len = EVP_PKEY_get_size(key);
    EVP_MD_CTX *signer = require_memory(EVP_MD_CTX_new());
    bool is_signed = EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) == 1 &&
                     EVP_DigestSign(signer, (uint8_t *)buffer_extend(&signature, len), &len,
                                    (const uint8_t *)jwt->data, jwt->len) == 1;
    EVP_MD_CTX_free(signer);
    add_jwt_part(jwt, (struct slice){signature.data, len});
    return is_signed;
}

static bool make_jwt(const struct credential_source *source, struct buffer *jwt,
                     struct source_value *value)
{
    _cleanup_(buffer_free) struct buffer pem = {0};
    if (!secret_place_read(&source->secret, &pem, value))
        return false;
    _cleanup_(pem_key_free) EVP_PKEY *key = pem_read_key(slice_of_buffer(&pem));
    const char *quote = slice_has_only(slice_of(source->client), DIGITS) ? "" : "\"";
    intmax_t now = time(NULL);
    _cleanup_free_ char *claims =
        xformat("{\"iat\":%jd,\"exp\":%jd,\"iss\":%s%s%s}", now - JWT_SECONDS_BEFORE,
                now + JWT_SECONDS_AFTER, quote, source->client, quote);
    add_jwt_part(jwt, slice_of("{\"alg\":\"RS256\",\"typ\":\"JWT\"}"));
    add_jwt_part(jwt, slice_of(claims));
    return (key && EVP_PKEY_is_a(key, "RSA") && sign_jwt(jwt, key)) ||
           source_value_fail(value, "%s%s holds no RSA private key in PEM, without a passphrase.",
                             source->secret.env ? "$" : "",
                             source->secret.env ?: source->secret.file);
}

/* The API takes names without their owner, since an installation has only one. */
static bool add_repositories(struct json_writer *json, const struct strings *repositories,
                             struct source_value *value)
{
    if (repositories->count > REPOSITORIES_MAX)
        return source_value_fail(value, "GitHub mints a token for at most %d repositories.",
                                 REPOSITORIES_MAX);
    size_t owner_len = strcspn(repositories->items[0], "/") + 1;
    json_open_list(json, "repositories");
    array_each(name, repositories) {
        if (!strchr(*name, '/') || strncmp(*name, repositories->items[0], owner_len) != 0)
            return source_value_fail(
                value, "Its grants must name repositories of one owner, each as OWNER/NAME.");
        json_text(json, NULL, *name + owner_len);
    }
    json_close_list(json);
    return true;
}

static void add_permissions(struct json_writer *json, const char *asked, bool is_read_only)
{
    _cleanup_(json_free) cJSON *permissions =
        cJSON_Parse(asked ?: "{\"contents\":\"read\",\"metadata\":\"read\"}");
    json_open(json, "permissions");
    for (const cJSON *level = permissions->child; level; level = level->next)
        json_text(json, level->string, is_read_only ? "read" : level->valuestring);
    json_close(json);
}

static bool github_prepare(const struct mint_order *order, struct http_message *request,
                           struct source_value *value)
{
    const struct credential_source *source = order->source;
    _cleanup_(token_scope_free) struct token_scope scope;
    github_token_scope(order->rules, source, order->grant_names, &scope);
    if (!scope.names_any)
        return source_value_fail(value, "No grant for it has \"repositories\". For all of the "
                                        "App's, write \"OWNER/*\".");
    struct json_writer json = {.out = &request->body};
    json_open(&json, NULL);
    if (scope.repositories.count && !add_repositories(&json, &scope.repositories, value))
        return false;
    if (source->github.permissions || scope.is_read_only)
        add_permissions(&json, source->github.permissions, scope.is_read_only);
    json_close(&json);

    _cleanup_(buffer_free) struct buffer jwt = {0}, login = {0};
    if (!make_jwt(source, &jwt, value))
        return false;
    buffer_format(&login, "Bearer %s", jwt.data);
    fields_set(&request->headers, "Authorization", login.data);
    fields_set(&request->headers, "Accept", "application/vnd.github+json");
    fields_set(&request->headers, "X-GitHub-Api-Version", API_VERSION);
    fields_set(&request->headers, "Content-Type", "application/json");
    return true;
}

static void github_read(const struct http_message *response, struct source_value *value)
{
    _cleanup_(json_wipe) cJSON *answer = NULL;
    json_parse(&answer, buffer_text(&response->body), response->body.len, NULL);
    buffer_add_text(&value->secret, json_get_text(answer, "token") ?: "");
    issuer_read_expiry(response, json_get_text(answer, "expires_at"), value);
}

const struct issuer github_issuer = {github_url, github_prepare, github_read, NULL};
