#include "protocols/http/login.h"

#include "protocols/http/parameters.h"
#include "rules/rules.h"

#define KEY_MIN 16

static struct slice query_of(const struct http_head *head)
{
    struct slice target = head->target;
    slice_cut(&target, '?');
    return target;
}

static bool names_a_key(struct slice word)
{
    return slice_is(slice_tail(word, 3), "key") || slice_is(slice_tail(word, 5), "token") ||
           slice_is(slice_tail(word, 6), "bearer");
}

/*
 * A browser cannot set a WebSocket's headers, so APIs take a key among its subprotocols, as
 * "some-api-key.KEY" or as "token, KEY". An ordinary subprotocol's name can be as long as a key.
 */
static bool subprotocols_hold_key(struct slice list)
{
    for (bool follows_name = false; list.len;) {
        struct slice rest = slice_trim_ascii(slice_cut(&list, ','));
        while (rest.len) {
            if (follows_name && rest.len >= KEY_MIN)
                return true;
            follows_name = names_a_key(slice_cut(&rest, '.'));
        }
    }
    return false;
}

static bool field_holds_key(const struct rules *rules, struct http_field field)
{
    if (slice_is(field.name, "authorization"))
        return slice_skip(&field.value, "bearer") && slice_trim_ascii(field.value).len >= KEY_MIN;
    if (slice_is(field.name, "sec-websocket-protocol"))
        return subprotocols_hold_key(field.value);
    return field.value.len >= KEY_MIN && list_has(rules, LIST_API_KEY_HEADERS, field.name);
}

static bool parameter_holds_key(const struct rules *rules, struct slice parameter)
{
    array_each(name, &rules->lists[LIST_API_KEY_PARAMETERS].texts) {
        if (parameter_value(parameter, '&', *name).len >= KEY_MIN)
            return true;
    }
    return false;
}

bool login_has_key(const struct rules *rules, const struct http_head *head)
{
    array_each(field, &head->fields) {
        if (field_holds_key(rules, *field))
            return true;
    }
    for (struct slice query = query_of(head); query.len;) {
        if (parameter_holds_key(rules, slice_cut(&query, '&')))
            return true;
    }
    return false;
}

struct slice login_sigv4_parameters(struct slice authorization)
{
    bool is_sigv4 = slice_skip(&authorization, "AWS4-HMAC-SHA256 ") ||
                    slice_skip(&authorization, "AWS4-ECDSA-P256-SHA256 ");
    return is_sigv4 ? authorization : (struct slice){0};
}

void login_find_signer(const struct http_head *head, struct buffer *out)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    struct slice parameters = login_sigv4_parameters(head_find(head, "authorization"));
    struct slice scope = parameters.data ? parameter_value(parameters, ',', "Credential")
                                         : parameter_value(query_of(head), '&', "X-Amz-Credential");
    if (!scope.len)
        return;
    scope = slice_percent_decode(scope, &decoded);
    struct slice id = slice_cut(&scope, '/');
    if (slice_is(slice_tail(scope, strlen("/aws4_request")), "/aws4_request"))
        buffer_add(out, id.data, id.len);
}
