/* Tells from a client's first bytes which protocol it speaks. */
#pragma once

#include "base/slice.h"

enum client_protocol {
    CLIENT_UNDECIDED,
    CLIENT_TLS,
    CLIENT_HTTP1,
    CLIENT_HTTP2,
    CLIENT_OTHER,
};

/*
 * What a lenient server could take for HTTP counts as HTTP. It is then parsed strictly, where a
 * relay would let it pass the checks on requests.
 */
enum client_protocol sniff_protocol(struct slice first);
