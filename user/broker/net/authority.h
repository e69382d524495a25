/*
 * The certificate authority whose certificates sandboxes get for their destinations. Under `run` it
 * is made for that run, and its key stays in the proxy. `credtrace broker` keeps one in a file.
 */
#pragma once

#include <openssl/types.h>

#include "base/slice.h"

/* Lists of protocols, as the ALPN extension spells them. */
#define ALPN_HTTP1 "\x08http/1.1"
#define ALPN_ANY_HTTP "\x02h2" ALPN_HTTP1

struct authority;

/* Errors are logged. */
int authority_new(struct authority **out);
/* From PEM with a key and a certificate. Returns -EBADMSG or -EKEYEXPIRED, and logs nothing. */
int authority_load(struct authority **out, struct slice pem);
/* Appends that PEM. */
void authority_save(const struct authority *authority, struct buffer *out);
void authority_free(struct authority **authority);
/* Appends the CA's certificate, as PEM. */
void authority_certificate(const struct authority *authority, struct buffer *out);
/*
 * A server's side of a TLS session, with a certificate for the host and no socket yet. The
 * handshake fails if the client names another host. ALPN chooses h2, or else http/1.1. For the
 * loopback, "localhost" and its addresses are one host. Returns NULL if signing fails.
 */
SSL *authority_accept(struct authority *authority, const char *host);

/* For the broker's own port: from PEM with a chain of certificates and a key. NULL if it is not. */
SSL_CTX *listener_tls_new(struct slice pem);
