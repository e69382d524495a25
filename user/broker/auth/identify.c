/* The filter that finds out which credentials a request uses. It changes nothing in the request. */
#include "broker/auth/auth.h"
#include "broker/auth/endpoint.h"
#include "broker/auth/places.h"
#include "broker/auth/sigv4.h"
#include "broker/auth/state.h"
#include "broker/auth/swap.h"

static bool has_key_id(const struct brokered *credential, struct slice id)
{
    return credential->key_id && strlen(credential->key_id) == id.len &&
           slice_starts(id, credential->key_id);
}

/* A key whose id is not known can be told only by the signature that it makes. */
static bool may_have_signed(const struct exchange *exchange, const struct brokered *credential,
                            const struct sigv4 *signature)
{
    bool fits = credential->key_id ? credential->signs && has_key_id(credential, signature->key_id)
                                   : !credential->is_issued;
    return fits && brokered_is_home(credential, exchange->route.host, exchange->route.port);
}

static enum body_need body_need(const struct exchange *exchange)
{
    const struct http_message *request = &exchange->request;
    _cleanup_(sigv4_free) struct sigv4 signature = {0};
    if (!sigv4_parse(&signature, request) && sigv4_payload(&signature, request) == PAYLOAD_HASHED) {
        array_each(credential, &exchange->session->keyring.credentials) {
            if (may_have_signed(exchange, *credential, &signature))
                return BODY_WHOLE;
        }
    }
    bool is_login = request->length == LENGTH_UNKNOWN && swap_reads_body(exchange) &&
                    endpoint_is_for_logins(request);
    return is_login ? BODY_WHOLE : BODY_STREAMED;
}

/* Returns whether the search for the signer is over. */
static bool try_signer(struct exchange *exchange, struct brokered *credential,
                       const struct sigv4 *signature)
{
    if (sigv4_payload(signature, &exchange->request) == PAYLOAD_UNSUPPORTED) {
        if (credential->key_id)
            exchange_refusef(exchange, 501, "unsupported",
                             "The broker cannot sign with SigV4A, or sign a stream of events.");
        return exchange->closed;
    }
    enum sigv4_check check = sigv4_check(signature, &exchange->request, credential->decoy);
    if (check == SIGNATURE_WRONG || (check == SIGNATURE_UNKNOWN && !credential->key_id))
        return false;
    exchange->signer = credential;
    if (!exchange_has_login(exchange, credential))
        *array_push(&exchange->logins) = credential;
    return true;
}

static void find_signer(struct exchange *exchange)
{
    _cleanup_(sigv4_free) struct sigv4 signature = {0};
    if (sigv4_parse(&signature, &exchange->request))
        return;
    array_each(credential, &exchange->session->keyring.credentials) {
        if (may_have_signed(exchange, *credential, &signature) &&
            try_signer(exchange, *credential, &signature))
            return;
    }
}

static void on_head(struct http_filter *filter)
{
    struct exchange *exchange = filter->exchange;
    if (exchange->kind != EXCHANGE_RELAY) {
        find_signer(exchange);
        swap_find_logins(exchange);
    }
    array_each(login, &exchange->logins) {
        (*login)->last_use = ++exchange->session->auth->requests;
        if (!exchange->route.tls && !places_allow_plain_http(exchange, *login))
            exchange_refusef(exchange, 403, "plain_http",
                             "The broker sends no credential to %s without TLS. Use https, or give "
                             "the credential the home http://%s:%u.",
                             exchange->route.host, exchange->route.host, exchange->route.port);
    }
    filter_pass_head(filter, FLOW_REQUEST);
}

const struct filter_type identify_filter = {
    .request = {.head = on_head},
    .body_need = body_need,
};
