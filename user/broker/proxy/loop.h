/* The proxy's event loop. */
#pragma once

#include "broker/exchange/session.h"

/* Waits until the analyser has sent the whole keyring. Returns -EPIPE if it never will. */
int proxy_loop_await_keyring(struct broker_session *session);
/*
 * Serves until the analyser is gone, or until the supervisor's socket closes and the exchanges in
 * progress have had a moment to end.
 */
void proxy_loop_run(struct broker_session *session, int supervisor);
