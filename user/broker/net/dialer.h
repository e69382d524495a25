/* What all of a session's dials share. Only dialer.c and dial.c include this. */
#pragma once

#include "broker/net/dial.h"
#include "broker/net/outer_proxy.h"

struct dialer {
    struct broker_session *session;
    struct outer_proxies proxies;
    struct trust *trust;
    struct lookups *lookups;
};
