#include "protocols/http/login.h"

#define KEY_MIN 16

static struct span query_of(const struct head *head)
{
    struct span target = head->target;
    span_split(&target, '?');
    return target;
}

static bool names_a_key(struct span word)
{
    return span_is(span_tail(word, 3), "key") || span_is(span_tail(word, 5), "token") ||
           span_is(span_tail(word, 6), "bearer");
}

/*
 * A browser cannot set a WebSocket's headers, so APIs take a key among its subprotocols, as
 * "some-api-key.KEY" or as "token, KEY". An ordinary subprotocol's name can be as long as a key.
 */
static bool subprotocols_hold_key(struct span list)
{
    for (bool follows_name = false; list.len;) {
        struct span rest = span_trim(span_split(&list, ','));
        while (rest.len) {
            if (follows_name && rest.len >= KEY_MIN)
                return true;
            follows_name = names_a_key(span_split(&rest, '.'));
        }
    }
    return false;
}

static bool field_holds_key(struct field field)
{
    if (span_is(field.name, "authorization"))
        return span_skip(&field.value, "bearer") && span_trim(field.value).len >= KEY_MIN;
    if (span_is(field.name, "sec-websocket-protocol"))
        return subprotocols_hold_key(field.value);
    return field.value.len >= KEY_MIN &&
           (span_is(field.name, "x-api-key") || span_is(field.name, "api-key") ||
            span_is(field.name, "x-goog-api-key"));
}

bool login_has_key(const struct head *head)
{
    array_each(field, &head->fields) {
        if (field_holds_key(*field))
            return true;
    }
    for (struct span query = query_of(head); query.len;) {
        if (span_parameter(span_split(&query, '&'), '&', "key").len >= KEY_MIN)
            return true;
    }
    return false;
}

struct span login_sigv4_parameters(struct span authorization)
{
    bool is_sigv4 = span_skip(&authorization, "AWS4-HMAC-SHA256 ") ||
                    span_skip(&authorization, "AWS4-ECDSA-P256-SHA256 ");
    return is_sigv4 ? authorization : (struct span){0};
}

void login_find_signer(const struct head *head, struct buffer *out)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    struct span parameters = login_sigv4_parameters(head_find(head, "authorization"));
    struct span scope = parameters.data ? span_parameter(parameters, ',', "Credential")
                                        : span_parameter(query_of(head), '&', "X-Amz-Credential");
    if (!scope.len)
        return;
    scope = span_percent_decode(scope, &decoded);
    struct span id = span_split(&scope, '/');
    if (span_is(span_tail(scope, strlen("/aws4_request")), "/aws4_request"))
        buffer_add(out, id.data, id.len);
}
