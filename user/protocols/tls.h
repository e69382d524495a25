/* Reads what a ClientHello says in the clear: the server's name, and the client's random bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <wire.h> /* the one in include/, which has tls_is_client_hello() */

#define TLS_RANDOM_SIZE 32

/* The server name (to free), or NULL if there is none in these bytes. */
char *tls_server_name(const void *data, size_t len);
/* The TLS_RANDOM_SIZE random bytes, within data; or NULL if they are not all in these bytes. */
const uint8_t *tls_client_random(const void *data, size_t len);
