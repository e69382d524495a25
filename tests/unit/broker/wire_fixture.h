/* What the tests of the proxy's protocols share: a fresh proxy, and short ways to talk to it. */
#pragma once

#include <sys/socket.h>

#include "broker/http/io/transport.h"
#include "proxy_rig.h"
#include "scratch.h"
#include "support.h"

#define HOST "api.example.test"
#define wire_test(test) cmocka_unit_test_setup_teardown(test, wire_enter, wire_leave)
/* A literal that may have NULs in it. */
#define BYTES(literal) ((struct slice){literal, sizeof(literal) - 1})

extern struct proxy_rig *proxy;

int wire_enter(void **state);
/* Checks that nothing outlives its connections. */
int wire_leave(void **state);

void say(struct rig_peer *peer, const char *text);
/* A new client of HOST that has sent this. */
struct rig_peer *client_saying(const char *text);
/* The destination that was dialled last. */
struct rig_peer *last_server(void);
/* What the peer has got since the last call. It holds until the next call. */
const char *heard(struct rig_peer *peer);
/* Sends letters until the proxy takes no more, or limit bytes. Returns how many it took. */
size_t flood(struct rig_peer *peer, size_t limit);
