/* The order of the filters. A request runs down this list, and its response runs up. */
#include "broker/auth/auth.h"
#include "broker/exchange/collect.h"
#include "broker/grants/grants.h"
#include "broker/http/http.h"
#include "broker/proxy/proxy.h"
#include "broker/supply/supplies.h"
#include "broker/tap/tap.h"

const struct filter_type *const proxy_filters[] = {
    &collect_filter,
    &identify_filter,
    &grants_filter,
    &tap_filter,
    /* The filters above see only decoys. Those below see real values. */
    &supply_filter,
    &attach_filter,
    &scrub_filter,
    &issue_filter,
    &upstream_filter,
    NULL,
};

_Static_assert(ARRAY_SIZE(proxy_filters) <= FILTERS_MAX, "the client's filter needs a place too");
