/* The client's side of TLS, which verifies each destination against what the caller trusts. */
#pragma once

#include <openssl/types.h>

#include "base/slice.h"

struct trust;

/* Copies the caller's certificates, which are PEM. Nothing is parsed until a session needs it. */
struct trust *trust_new(struct slice pem, bool with_system);
void trust_free(struct trust **trust);

/*
 * A session with no socket yet. alpn is in the form of the extension, and may be empty.
 * Returns NULL for a host that TLS cannot name.
 */
SSL *trust_connect(struct trust *trust, const char *host, const char *alpn);
