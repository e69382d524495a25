#include "broker/auth/realms.h"

#include "base/text.h"
#include "broker/auth/state.h"
#include "protocols/http/parameters.h"

#define REALMS_MAX 64
#define REALM_URL_MAX 1024

static void realm_free(struct token_realm *realm)
{
    free(realm->registry);
    free(realm->host);
    free(realm->path);
}

void realms_free(struct token_realms *realms)
{
    array_each(realm, realms)
        realm_free(realm);
    array_free(realms);
}

static bool parse_url(struct token_realm *realm, struct slice url)
{
    realm->tls = slice_skip(&url, "https://");
    if (url.len > REALM_URL_MAX || (!realm->tls && !slice_skip(&url, "http://")))
        return false;
    url = slice_cut(&url, '?');
    struct slice authority = slice_take(&url, slice_span_not(url, "/"));
    _cleanup_free_ char *text = xmemdup(authority.data, authority.len);
    realm->host = strchr(text, '@') ? NULL : host_split(text, &realm->port);
    realm->port = realm->port ?: realm->tls ? 443 : 80;
    realm->path = url.len ? xmemdup(url.data, url.len) : xstrdup("/");
    return realm->host;
}

static bool is_same(const struct token_realm *a, const struct token_realm *b)
{
    return !strcmp(a->registry, b->registry) && a->registry_port == b->registry_port &&
           !strcmp(a->host, b->host) && a->port == b->port && !strcmp(a->path, b->path);
}

static void remember(struct token_realms *realms, struct token_realm realm)
{
    size_t at = 0;
    while (at < realms->count && !is_same(&realms->items[at], &realm))
        at++;
    if (at == REALMS_MAX)
        at = 0;
    if (at < realms->count) {
        realm_free(&realms->items[at]);
        array_remove(realms, at);
    }
    *array_push(realms) = realm;
}

void realms_learn(struct exchange *exchange)
{
    if (exchange->response.status != 401 || !text_starts_with(exchange->request.target, "/v2/"))
        return;
    struct slice challenge =
        slice_of(fields_get(&exchange->response.headers, "www-authenticate") ?: "");
    if (!slice_skip(&challenge, "bearer "))
        return;
    struct token_realm realm = {.registry = xstrdup(exchange->route.host),
                                .registry_port = exchange->route.port,
                                .registry_tls = exchange->route.tls};
    if (parse_url(&realm, parameter_value(challenge, ',', "realm")))
        remember(&exchange->session->auth->realms, realm);
    else
        realm_free(&realm);
}

static bool is_destination(const struct token_realm *realm, const struct exchange *exchange)
{
    struct slice path = message_path(&exchange->request);
    return realm->port == exchange->route.port && realm->tls == exchange->route.tls &&
           !strcmp(realm->host, exchange->route.host) && path.len == strlen(realm->path) &&
           slice_starts(path, realm->path);
}

const struct token_realm *realms_next(const struct exchange *exchange,
                                      const struct token_realm *after)
{
    const struct token_realms *realms = &exchange->session->auth->realms;
    for (size_t i = after ? after - realms->items + 1 : 0; i < realms->count; i++) {
        if (is_destination(&realms->items[i], exchange))
            return &realms->items[i];
    }
    return NULL;
}

bool realms_serve(const struct exchange *exchange, const struct brokered *credential)
{
    for (const struct token_realm *realm = NULL; (realm = realms_next(exchange, realm));) {
        /* Anyone on the path can forge a challenge that came without TLS. */
        bool is_authentic = realm->registry_tls || !strcmp(realm->registry, realm->host);
        if (is_authentic && brokered_is_home(credential, realm->registry, realm->registry_port))
            return true;
    }
    return false;
}
