/*
 * The state of one search for secrets, which the files of discover/ share, and the functions by
 * which they call each other.
 */
#pragma once

#include "base/json.h"
#include "base/slice.h"
#include "secrets/discover.h"

#define MAX_HOMES 16
#define MAX_HOST_TEXT 512
/* credtrace's own "--secret-env NAME=HOST" turns up in SUDO_COMMAND and in CI scripts. */
#define HOME_OPTION "--secret-env"

/*
 * What is known about the text being searched. A function that descends into a part of the text
 * copies this struct and adds what it has learned, so nothing needs undoing afterwards.
 */
struct search {
    const struct rules *rules;
    finding_handler *handler;
    void *context;
    size_t *found;
    size_t *budget; /* how many more bytes of values may be opened up; NULL in free text */
    size_t depth;   /* how many values enclose this one */
    const struct credential_kind *owner;    /* the kind that the file or the name suggests */
    const struct credential_kind *declared; /* the user's kind that names the value */
    const char *label;
    const cJSON *siblings;  /* the object that holds the value */
    bool decoded;           /* the text is a copy, and no part of what the caller passed */
    bool in_assignment;     /* the text is the value of a NAME=VALUE within other text */
    bool among_secrets;     /* a random value here is a secret, even if its name says nothing */
    bool is_second_pass;    /* shapes have been searched for already */
    bool is_rclone;         /* passwords are obscured as rclone does it */
    bool in_base64;         /* at any depth */
    bool just_decoded;      /* the text is all that an encoded value stands for */
    struct slice around;    /* the innermost value that was opened, if it is short */
    struct slice json_file; /* all of the file that is being searched, if it is JSON */
    bool around_is_secret;  /* an enclosing value's name says that it is a secret */
    struct slice alternative_of; /* if the value is an alternative: the member's main value */
    struct slice scheme;         /* of the URL that the text is in */
    struct slice homes[MAX_HOMES];
    size_t home_count;
    bool with_subdomains; /* the subdomains of these homes are homes too */
};

/* A secret that is about to be reported. The slices are as in struct finding. */
struct candidate {
    const struct credential_kind *kind;
    struct slice value;
    struct slice random;
    struct slice raw;
};

/* A value under a name. */
struct named_value {
    const char *name;
    struct slice value;
    bool listed;      /* the file's entry in the catalogue lists the name as a secret's */
    bool says_secret; /* it is listed, or its name suggests a secret */
};

enum nested_result {
    NESTED_NONE,
    NESTED_ENCODING, /* it was base64, and the decoded text has been searched */
    NESTED_DOCUMENT, /* it held secrets, and all of it has been searched */
};

/* Makes a candidate of a token that was found in this text. */
static inline struct candidate candidate_of(const struct token *token, const char *text)
{
    struct slice value = slice_between(text + token->value.start, text + token->value.end);
    struct slice random = slice_between(text + token->random.start, text + token->random.end);
    return (struct candidate){token->kind, value, random, value};
}

/* Whether the kind only says how a secret is written, as "jwt" does, and not who issued it. */
bool kind_names_no_issuer(const struct credential_kind *kind);
/* Adds a host or a URL as a home. Text that is neither is dropped when a finding is reported. */
void search_add_home(struct search *search, struct slice host);
void search_report(const struct search *search, const struct candidate *candidate);
/* Reports a value that stands where only a secret would, unless it is a placeholder. */
void search_report_plain(const struct search *search, const char *default_kind, struct slice value,
                         struct slice raw);

/* free_text.c: secrets that show by their shape. */
void search_text(const struct search *search, struct slice text);
bool scan_whole_token(const struct search *search, struct slice value, struct candidate *token);

/* url.c: what follows a scheme, as far as the URL goes. */
struct slice url_extent(struct slice text);

/*
 * Each scan_*() reports what starts at the text's first byte, and returns how many bytes the search
 * may skip.
 */
size_t scan_url(const struct search *search, struct slice scheme, struct slice after_scheme);
/* url is what follows the scheme of the URL that the query is in, or is empty. */
size_t scan_query_field(const struct search *search, struct slice text, struct slice url);
size_t scan_private_key(const struct search *search, struct slice text);
size_t scan_bare_key(const struct search *search, struct slice text);
/* A private key that is all of a binary file, or a JSON Web Key. These return whether it is one. */
bool scan_binary_key(const struct search *search, struct slice bytes);
bool scan_web_key(const struct search *search, const cJSON *object);

/*
 * named_value.c: a value under a name. listed means that the catalogue calls it a secret of this
 * file. Returns whether the value as a whole was reported.
 */
bool search_named(const struct search *search, const char *name, struct slice value, bool listed);
/* nested.c: searches inside a value that is an encoding or a document. */
enum nested_result search_nested(const struct search *search, const struct named_value *named);
/* dsn.c, login.c. These return whether the value has their form, even if it holds no secret. */
bool search_dsn(const struct search *search, struct slice text);
bool search_login(const struct search *search, const char *name, struct slice value,
                  bool is_secret);
bool split_login(struct slice login, struct slice *user, struct slice *password);

/*
 * host_logins.c: returns whether the variable is one that lists logins for hosts, and held a
 * secret.
 */
bool search_host_logins(const struct search *search, const char *name, struct slice value);

/* pem.c: reports a private key by its base64, which has no line breaks. */
void report_key_body(const struct search *search, struct slice body, struct slice raw);
