/* What the caller holds before the command starts: its secrets, and the texts that they are in. */
#pragma once

#include "base/table.h"
#include "broker/decoy/decoys.h"
#include "secrets/matcher.h"
#include "system/user_files.h"

enum secret_fate {
    FATE_HOMELESS,     /* withheld: none of its homes is allowed */
    FATE_UNATTACHABLE, /* withheld: it does not log in over HTTP */
    FATE_BROKERED,
    FATE_PASSED,
};

struct held_secret {
    fingerprint_t fingerprint; /* of the value that it had at the start */
    struct buffer real;
    /* Other texts that give it away, such as the primes beside a JSON Web Key's exponent. */
    ARRAY(struct buffer) companions;
    struct span random;  /* the part that is scanned for */
    bool is_distinctive; /* it means the secret wherever it stands, as "admin" does not */
    bool in_base64;
    bool in_other_protocol; /* it stood in a URL that is not HTTP's */
    struct strings origins; /* not redacted */

    char *decoy;
    enum secret_fate fate;
    struct strings reached; /* the allowed hosts at which it is attached */
};

enum held_text_type {
    HELD_VARIABLE,
    HELD_ARGUMENTS, /* each ends in a NUL */
    HELD_FILE,
};

struct held_text {
    enum held_text_type type;
    char *origin;     /* not redacted */
    const char *name; /* the variable's, or the file's path */
    struct buffer text;
    bool is_passed;
    const char *withheld; /* why the sandbox is shown none of it, or NULL */

    char *resolved; /* a file's path without symbolic links */
    const struct credential_kind *kind;
    const struct credential_file *entry;
};

struct holdings {
    struct decoy_options options;
    ARRAY(struct held_secret *) secrets; /* in the order of their discovery */
    struct table *by_fingerprint;
    ARRAY(struct held_text) texts;
    struct strings granted_names; /* the kinds and origins in grants that fit some secret */
};

/* Takes the variables and arguments. Secrets and files are added as the observer finds them. */
void holdings_init(struct holdings *holdings, const struct decoy_options *options);
void holdings_free(struct holdings *holdings);
void holdings_add_secret(struct holdings *holdings, const struct finding *finding,
                         const char *origin);
void holdings_add_file(struct holdings *holdings, const struct searched_file *file);

/* Both return NULL for a secret that was not held at the start. */
struct held_secret *holdings_find(const struct holdings *holdings, const struct finding *finding);
struct held_secret *holdings_owner(const struct holdings *holdings,
                                   const struct value_match *match);
/* What the facts say of a secret, in redacted text. */
const struct credential_fact *holdings_describe(const struct holdings *holdings,
                                                const struct held_secret *secret);

/* Searches some version of a text for secrets, as the observer searched the original. */
void holdings_discover(const struct holdings *holdings, const struct held_text *of,
                       const struct buffer *text, finding_handler *handler, void *context);
/* Searches a text for the values that the vault knows, in any encoding. */
void holdings_match(const struct holdings *holdings, const struct buffer *text,
                    match_handler *handler, void *context);

/* The value of one of the caller's variables, or NULL. */
const char *holdings_variable(const struct holdings *holdings, const char *name);
/* What "~" and "." stand for. The result borrows its texts. */
struct folders holdings_folders(const struct holdings *holdings);
/* The user whose files they are. */
struct user_ids holdings_user(const struct holdings *holdings);
