/*
 * Follows traffic through relays and proxies inside the watch. A relay passes TLS on unchanged, so
 * the plaintext is seen only at the client, and the real destination only at the relay. The two
 * connections are paired by their ClientHello. Without TLS the relay's own bytes are read, and all
 * that remains is to find which client made a blob in them.
 */
#pragma once

#include "observe/connections/pending_send.h"

struct relays;

struct relays *relays_new(void);
void relays_free(struct relays **relays);

/* If an earlier connection began with the same ClientHello, this one is where that one leads. */
void relays_follow_hello(struct pending_send *pending, const char *hello, size_t len);
/* The same for a relay that splices from the client with this inbox, and so shows no hello. */
void relays_follow_splice(struct pending_send *pending, uint64_t inbox);

/* A blob goes to a server inside the watch, which may pass it on. */
void relays_note_blob(struct relays *relays, const struct blob *blob, struct inputs *sender);
/* The inputs of the process that gave the blob to such a server, or NULL. */
struct inputs *relays_find_sender(const struct relays *relays, const struct blob *blob);
