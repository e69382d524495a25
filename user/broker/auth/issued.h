/* Takes a token that a server issued into the keyring, and tells the analyser of it. */
#pragma once

#include "broker/exchange/exchange.h"

/* Past this many, the issued token that was used least recently stops working. */
#define ISSUED_MAX 512

/* What a field of a response holds. */
struct token_role {
    const char *field;
    const char *kind;      /* NULL: that of the credential which asked for it */
    const char *place;     /* one more where it authenticates, or NULL */
    const char *stored_as; /* a pattern for its key in a file, beside the refresh token */
    bool refreshes;
    bool signs;
    bool is_outermost; /* the name is too common to count in a nested object */
    bool may_be_basic;
};

/* One response that issues tokens. */
struct token_grant {
    struct exchange *exchange;
    const char *key_id; /* of an AWS key in it, or NULL */
    bool rotates;       /* it replaces the request's refresh token */
};

/* False for a value or a decoy that is known, and for a text that only echoes the request. */
bool issued_is_new(const struct exchange *exchange, const char *token);
/* Returns what the sandbox gets in the token's place, which lasts until the next call. */
const char *issued_add(const struct token_grant *grant, const struct token_role *role,
                       const char *token);
