/*
 * Takes secrets out of text that watched code chose: known values in any encoding, and whatever
 * else could be a secret. Text is redacted once, when it is first reported, but a secret may be
 * learned only later. So a word is shown only if it looks ordinary.
 */
#pragma once

#include "rules/rules.h"
#include "secrets/matcher.h"

#define REDACTED "<redacted>"
/*
 * A stand-in replaces one hidden word, and is the same for the same word, so that two hidden names
 * can still be told apart. It starts with this text, which has no colon because a colon would read
 * as a host's port.
 */
#define STAND_IN "<redacted_"

/* The engine decides on redacted text, so each kind of text keeps what those decisions need. */
enum text_kind {
    TEXT_FREE,        /* a request's path: loses all that could be a secret */
    TEXT_NAME,        /* a file's path, or a variable's name: long random words get a stand-in */
    TEXT_ID,          /* a cgroup's name: keeps hex and UUIDs, which ids are made of */
    TEXT_PUBLIC,      /* a public id: loses only known values and token shapes */
    TEXT_PLACE,       /* the name of a header, parameter or field: still fits the same `places` */
    TEXT_HOST,        /* long random labels get a stand-in. Comes out in lower case */
    TEXT_MARKED_HOST, /* a host that a marked process named: a label may be ciphertext */
};

struct redactor;

/* The redactor borrows the matcher, which knows the long values, and the matcher's filter. */
struct redactor *redactor_new(struct matcher *matcher, const struct value_filter *filter);
void redactor_free(struct redactor **redactor);
/* Call before anything is redacted. The rules are borrowed until the next call. */
void redactor_set_rules(struct redactor *redactor, const struct rules *rules);
/* Adds a value that the matcher lacks, and keeps only its hash. Returns a key to remove it by. */
uint64_t redactor_add_value(struct redactor *redactor, const char *value, size_t len);
void redactor_remove_value(struct redactor *redactor, uint64_t key);
/*
 * These two look for passwords that are too short to count as secrets, so that they are hidden too.
 * Each variable ends in a NUL. redactor_note_environment() returns whether it found a new password.
 */
bool redactor_note_environment(struct redactor *redactor, const char *variables, size_t len);
void redactor_note_file(struct redactor *redactor, const char *text, size_t len);
/* A host that was configured must stay recognisable, however random its name looks. */
void redactor_spare_host(struct redactor *redactor, const char *host);
/* Whether redactor_spare_host(), a home or the allowlist has spelled this name in full. */
bool redactor_knows_host(const struct redactor *redactor, const char *name);

/*
 * Makes the redactor keep the host labels that it hides only for looking random, for
 * redactor_reveal_host().
 */
void redactor_keep_labels(struct redactor *redactor);
/* Wipes the kept labels that hold a known value. Call it before many values are removed. */
void redactor_check_labels(struct redactor *redactor);
/* A redacted host with its kept labels put back, to free. NULL if one is missing or secret. */
char *redactor_reveal_host(const struct redactor *redactor, const char *host);

/* Returns valid UTF-8, to free. */
char *redact(const struct redactor *redactor, enum text_kind kind, const char *text, size_t len);
/*
 * Redacts a command line, in which each argument ends in a NUL, and appends the arguments to shown.
 * A long line is cut short.
 */
void redact_arguments(const struct redactor *redactor, const char *args, size_t len,
                      struct strings *shown);
/*
 * Redacts text once more, for the values that have been learned since. Returns the new text, to
 * free, or NULL if nothing changes.
 */
char *redact_known(const struct redactor *redactor, const char *text);
/* Whether a host name's label is long and no word, as a secret in disguise would be. */
bool could_be_data(const char *label, size_t len);

/* Which bytes of some text to hide. */
struct redaction {
    const char *text;
    size_t len;
    char *hidden; /* to free: nonzero for each such byte, or NULL while there is none */
};

/*
 * Flags the known values in a program's output, which may be long. Nothing is hidden only for
 * looking random.
 */
void redaction_find_known(const struct redactor *redactor, struct redaction *redaction);
/* Where the run of hidden bytes, or of shown ones, that begins at start ends. */
size_t redaction_run_end(const struct redaction *redaction, size_t start);
