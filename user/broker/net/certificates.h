/*
 * Finds the certificates that the machine and the caller trust. They are handled as text, since
 * OpenSSL takes longer to parse a system's bundle than the broker may take to start.
 */
#pragma once

#include "base/slice.h"
#include "system/user_files.h"

enum ca_role {
    CA_REPLACES, /* names a file with all that a program trusts */
    CA_EXTENDS,  /* names a file that a program trusts as well as its own */
    CA_IF_SET,   /* as CA_REPLACES, for a program that needs it only if the caller does */
};

struct ca_variable {
    const char *name;
    enum ca_role role;
};

/* An entry with no name ends it. */
extern const struct ca_variable ca_variables[];
/* Where distributions keep their bundle. NULL ends it. */
extern const char *const system_bundles[];

/* Moves past the next certificate in PEM, and returns it with its armour, or an empty slice. */
struct slice certificates_take(struct slice *pem);
/* Appends the DER of one that certificates_take() returned. */
bool certificate_decode(struct slice certificate, struct buffer *der);

/* Each appends certificates and nothing else, since a file may hold a private key too. */
void certificates_add_system(struct buffer *pem);
void certificates_add_file(struct buffer *pem, struct user_ids user, const char *path);
/* From all that the caller's variables name, other than the system's own bundle and folder. */
void certificates_add_callers(struct buffer *pem, struct user_ids user,
                              const struct strings *environment);
/* Whether the caller has set SSL_CERT_FILE and SSL_CERT_DIR to leave out the system's trust. */
bool certificates_exclude_system(const struct strings *environment);
