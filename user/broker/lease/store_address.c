#include "broker/lease/store_address.h"

#include "base/host.h"
#include "base/slice.h"

#define DEFAULT_PORT 6379
#define EXPECTED                                                                                  \
    "expected valkey://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or redis://; for TLS, valkeys:// " \
    "or rediss://"

/* As in valkey-cli, a login without a colon is a password. */
static void take_login(struct store_address *address, struct slice *rest)
{
    const char *at = memrchr(rest->data, '@', rest->len);
    if (!at)
        return;
    struct slice login = slice_between(rest->data, at);
    if (slice_has_any(login, ":"))
        slice_percent_decode(slice_cut(&login, ':'), &address->user);
    slice_percent_decode(login, &address->password);
    *rest = slice_between(at + 1, slice_end(*rest));
}

const char *store_address_parse(struct store_address *address, const char *url,
                                const char *password)
{
    *address = (struct store_address){0};
    struct slice rest = slice_of(url);
    if (!slice_skip(&rest, "valkey") && !slice_skip(&rest, "redis"))
        return EXPECTED;
    address->tls = slice_skip(&rest, "s");
    if (!slice_skip(&rest, "://"))
        return EXPECTED;
    take_login(address, &rest);
    if (!address->password.len && password)
        buffer_add_text(&address->password, password);

    struct slice authority = slice_cut(&rest, '/');
    _cleanup_free_ char *endpoint = xmemdup(authority.data, authority.len);
    address->host = host_split(endpoint, &address->port);
    if (!address->host || !host_is_well_formed(address->host) || !slice_has_only(rest, DIGITS))
        return EXPECTED;
    address->port = address->port ?: DEFAULT_PORT;
    address->database = rest.len ? xmemdup(rest.data, rest.len) : xstrdup("0");
    struct buffer name = {0};
    format_endpoint(&name, address->host, address->port);
    buffer_format(&name, "/%s", address->database);
    address->name = buffer_take(&name);
    return NULL;
}

void store_address_free(struct store_address *address)
{
    free(address->host);
    free(address->database);
    free(address->name);
    buffer_free(&address->user);
    buffer_free(&address->password);
}
