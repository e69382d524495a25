#include "broker/auth/issued.h"

#include <utlist.h>

#include "base/glob.h"
#include "base/text.h"
#include "broker/auth/document.h"
#include "broker/auth/endpoint.h"
#include "broker/auth/state.h"
#include "broker/decoy/make.h"

static bool is_used_by_any(struct exchange *list, const struct brokered *credential)
{
    struct exchange *exchange;
    DL_FOREACH(list, exchange)
    {
        if (exchange_has_login(exchange, credential))
            return true;
    }
    return false;
}

/* Tokens that exchanges still use are kept, and the number of exchanges is bounded too. */
static void make_room(struct broker_session *session)
{
    struct keyring *keyring = &session->keyring;
    struct brokered **oldest = NULL;
    size_t count = 0;
    array_each(item, &keyring->credentials)
        count += (*item)->is_issued;
    if (count < ISSUED_MAX)
        return;
    array_each(item, &keyring->credentials) {
        if ((*item)->is_issued && (!oldest || (*item)->last_use < (*oldest)->last_use) &&
            !is_used_by_any(session->open, *item) &&
            !is_used_by_any(session_root(session)->closed, *item))
            oldest = item;
    }
    if (oldest) {
        brokered_free(oldest);
        array_remove(&keyring->credentials, oldest - keyring->credentials.items);
        keyring->version++;
    }
}

static void add_home(struct brokered *token, const char *host, uint16_t port, bool tls)
{
    _cleanup_(buffer_free) struct buffer home = {0};
    buffer_add_text(&home, tls ? "https://" : "http://");
    format_endpoint(&home, host, port);
    strings_add_once(&token->homes, home.data);
}

static bool is_home_of(const struct credential_kind *kind, const struct route *route)
{
    return hosts_match(&kind->homes, route->host, NULL, route->port);
}

/*
 * Only a kind's own homes, and a cloud's metadata service, can issue its tokens. Any other host
 * could bring in a stranger's key.
 */
static bool may_issue(const struct credential_kind *kind, const struct exchange *exchange)
{
    return is_home_of(kind, &exchange->route) || endpoint_is_metadata(exchange);
}

static void take_kind(struct brokered *token, const struct credential_kind *kind,
                      const struct exchange *exchange)
{
    token->kind = xstrdup(kind->kind);
    strings_merge(&token->places, &kind->places);
    if (may_issue(kind, exchange)) {
        hosts_format(&kind->homes, &token->homes);
        hosts_format(&kind->tenants, &token->homes);
    }
}

/* The kind of a token from a login that began inside the sandbox, or NULL. */
static const struct credential_kind *guess_kind(const struct exchange *exchange, const char *token)
{
    const struct rules *rules = exchange->session->rules;
    struct token shaped;
    if (rules_token_at(rules, token, strlen(token), 0, &shaped) && may_issue(shaped.kind, exchange))
        return shaped.kind;
    array_each(kind, &rules->credentials) {
        if (strings_contain(&kind->places, "body:refresh_token") &&
            is_home_of(kind, &exchange->route))
            return kind;
    }
    return NULL;
}

/*
 * A token that no credential asked for is good where it came from. Only such a token is good at the
 * registries that named its issuer, since any registry can name any token service.
 */
static void describe_orphan(struct brokered *token, const struct exchange *exchange)
{
    const struct route *route = &exchange->route;
    const struct token_realm *realm = realms_next(exchange, NULL);
    token->origin = xformat("issued:%s", route->host);
    add_home(token, route->host, route->port, route->tls);
    for (const struct token_realm *each = realm; each; each = realms_next(exchange, each))
        add_home(token, each->registry, each->registry_port, each->registry_tls);
    if (token->kind)
        return;
    const struct credential_kind *kind = realm ? NULL : guess_kind(exchange, token->real);
    if (kind)
        take_kind(token, kind, exchange);
    else
        token->kind = xstrdup(realm ? "docker" : "generic");
}

/* A token has the homes and the grants of the credential that asked for it. */
static void inherit(struct brokered *token, const struct brokered *parent)
{
    token->origin = xstrdup(parent->origin);
    strings_merge(&token->homes, &parent->homes);
    strings_merge(&token->granted_as, &parent->granted_as);
    if (token->kind)
        return;
    token->kind = xstrdup(parent->kind);
    strings_merge(&token->places, &parent->places);
}

static const struct brokered *parent_of(const struct exchange *exchange)
{
    if (!exchange->logins.count)
        return NULL;
    return exchange->refresh_token ?: exchange->signer ?: exchange->logins.items[0];
}

static struct brokered *describe(const struct token_grant *grant, const struct token_role *role,
                                 const char *value)
{
    const struct exchange *exchange = grant->exchange;
    const struct rules *rules = exchange->session->rules;
    const struct brokered *parent = parent_of(exchange);
    struct brokered *token = xalloc(sizeof(*token));
    token->real = xstrdup(value);
    token->decoy = decoy_make(rules, slice_of(value));
    token->label = xstrdup(role->field);
    token->signs = role->signs;
    token->is_issued = true;
    token->lease = exchange->session->lease;
    token->last_use = ++exchange->session->auth->requests;

    const struct credential_kind *kind =
        role->kind && grant->key_id ? rules_kind(rules, role->kind) : NULL;
    if (kind) {
        take_kind(token, kind, exchange);
        token->key_id = xstrdup(grant->key_id);
    }
    if (parent)
        inherit(token, parent);
    else
        describe_orphan(token, exchange);

    /* An empty list stands for the usual places, and those include the ones added here. */
    if (token->places.count) {
        strings_add_once(&token->places, "header:authorization");
        if (role->place)
            strings_add_once(&token->places, role->place);
    }
    return token;
}

/* The decoy stays, and the analyser saves the new value where the old one was. */
static void rotate(struct broker_session *session, struct brokered *credential, const char *value)
{
    message_text_replace(&credential->real, slice_of(value));
    session->keyring.version++;
    brokered_send(session->link, RECORD_ISSUED, credential);
}

/* The one credential of a file whose key fits a pattern. NULL if there are none or several. */
static struct brokered *find_stored(const struct keyring *keyring, const char *origin,
                                    const char *pattern)
{
    struct brokered *found = NULL;
    array_each(item, &keyring->credentials) {
        if ((*item)->is_issued || !(*item)->label || strcmp((*item)->origin, origin) != 0 ||
            !glob_text(pattern, (*item)->label))
            continue;
        if (found)
            return NULL;
        found = *item;
    }
    return found;
}

/* A rotation may end the old access token too, so the user's file gets the whole new login. */
static void rotate_companion(const struct token_grant *grant, const struct token_role *role,
                             const char *value)
{
    struct broker_session *session = grant->exchange->session;
    const struct brokered *refresh = grant->exchange->refresh_token;
    if (find_stored(&session->keyring, refresh->origin, "refresh*") != refresh)
        return;
    struct brokered *stored = find_stored(&session->keyring, refresh->origin, role->stored_as);
    if (stored)
        rotate(session, stored, value);
}

static const struct brokered *find_known(const struct keyring *keyring, const char *token)
{
    for (size_t i = keyring->credentials.count; i--;) {
        const struct brokered *known = keyring->credentials.items[i];
        if (!strcmp(known->real, token) || !strcmp(known->decoy, token))
            return known;
    }
    return NULL;
}

static bool has_value(enum document_syntax syntax, struct slice text, const char *token)
{
    _cleanup_(buffer_free) struct buffer value = {0};
    struct document_reader reader = {.syntax = syntax, .rest = text};
    for (struct document_field field; document_next(&reader, &field);) {
        if (!strcmp(document_decode(syntax, field.value, &value).data, token))
            return true;
    }
    return false;
}

bool issued_is_new(const struct exchange *exchange, const char *token)
{
    const struct http_message *request = &exchange->request;
    return !find_known(&exchange->session->keyring, token) &&
           !has_value(SYNTAX_FORM, message_query(request), token) &&
           !has_value(document_syntax_of(request), slice_of_buffer(&request->body), token);
}

const char *issued_add(const struct token_grant *grant, const struct token_role *role,
                       const char *token)
{
    struct broker_session *session = grant->exchange->session;
    if (!issued_is_new(grant->exchange, token)) {
        const struct brokered *known = find_known(&session->keyring, token);
        return known ? known->decoy : token;
    }
    if (grant->rotates && role->refreshes) {
        rotate(session, grant->exchange->refresh_token, token);
        return grant->exchange->refresh_token->decoy;
    }
    if (grant->rotates && role->stored_as)
        rotate_companion(grant, role, token);

    /* An access token gets a new decoy, since a client may read the expiry from its claims. */
    make_room(session);
    const struct brokered *added = keyring_add(&session->keyring, describe(grant, role, token));
    brokered_send(session->link, RECORD_ISSUED, added);
    return added->decoy;
}
