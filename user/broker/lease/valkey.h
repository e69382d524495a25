/*
 * One connection to Valkey or Redis, made again whenever it is needed. hiredis writes the commands
 * and reads the replies. The proxy's own dialer carries them, since hiredis would block to look up
 * a name, and has no TLS in Debian 12.
 */
#pragma once

#include <hiredis/hiredis.h>

#include "broker/exchange/session.h"
#include "broker/lease/store_address.h"

struct valkey;

/* Exactly one of the two is NULL. problem is a sentence. It is never called from within a call. */
typedef void valkey_handler(const redisReply *reply, const char *problem, void *context);

/* It borrows the address. */
struct valkey *valkey_new(struct broker_session *root, const struct store_address *address);
/* Runs a script with one key. Scripts run in the order of the calls. The handler may be NULL. */
void valkey_eval(struct valkey *valkey, const char *script, const char *key,
                 const struct strings *arguments, valkey_handler *handler, void *context);
/* A random number that changes whenever the connection is lost. */
uint64_t valkey_epoch(const struct valkey *valkey);
/* Call it four times a second, to notice a server that has gone silent. */
void valkey_tick(struct valkey *valkey);
