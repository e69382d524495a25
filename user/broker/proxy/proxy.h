/*
 * The broker keeps real credentials out of a sandbox. The sandbox holds decoys, and its only way
 * out is the proxy, which puts the real value into the requests that policy allows.
 *
 * Each folder uses only those above it in this list:
 *
 *   folder     runs in     job
 *   common/    all         the link between proxy and analyser, the keyring, the sandbox's view
 *   exchange/  proxy       a request and its response, and the chain of filters that they pass
 *   grants/    proxy       which requests are allowed, and their limits
 *   decoy/     analyser    making decoys, and the variables and files that hold them
 *   auth/      proxy       attaching real values, and keeping them out of responses
 *   tap/       proxy       holding what the sandbox sends until the analyser has judged it
 *   detect/    analyser    that judgement
 *   net/       proxy       the sandbox's network, the CA, and dialling destinations
 *   http/      proxy       HTTP/1.1, HTTP/2, WebSocket and relays, on both sides
 *   source/    its own     reading credentials, and minting them at their issuers
 *   supply/    proxy       keeping those credentials fresh, and making their decoys
 *   lease/     proxy       leases, their stores, and a session for each that is in use
 *   sandbox/   supervisor  the namespaces and mounts
 *   proxy/     proxy       the process, which puts the chain together
 */
#pragma once

#include "broker/exchange/session.h"

/* The filters that follow the client's, in order. NULL ends the list. */
extern const struct filter_type *const proxy_filters[];

/* For main(): if this process is the proxy, does its work, and exits. */
void proxy_serve_if_asked(void);
