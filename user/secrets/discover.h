/* Finds secrets in variables, arguments and files, as the catalogue describes them. */
#pragma once

#include "base/json.h"
#include "rules/rules.h"

/* Borrowed, and wiped once the handler returns. */
struct finding {
    const struct credential_kind *kind;
    const struct credential_kind *declared; /* the user's kind that names its variable, or NULL */
    const char *value; /* the same bytes, however its file was quoted or saved */
    size_t len;
    /*
     * Where it stood in the text of discover_text() or discover_variable(); NULL if it was encoded.
     */
    const char *raw;
    size_t raw_len;
    /* What to scan for: no fixed prefix, JWT header or claims, or public half. */
    const char *random;
    size_t random_len; /* 0 if it is too short or guessable to scan for */
    const char *label; /* the key or variable that held it, or NULL */
    const char *key_id;
    const char *subject;
    uint64_t expires;   /* seconds since the epoch, or 0 */
    bool by_name;       /* its kind comes from its name or file, and not from its shape */
    bool in_base64;     /* it is kept in base64 */
    const char *around; /* the JSON, connection string or JSON file that holds it, or NULL */
    size_t around_len;
    const cJSON *siblings; /* the object that holds it in a parsed text, or NULL */
    struct strings homes;  /* from beside it, as hosts_add() takes them */
};

/* The first place where a file is not in its format. */
struct flaw {
    size_t line;
    const char *cause; /* a constant, which quotes none of the text; NULL if there is no flaw */
};

/* A secret may be reported twice: with another home, or another spelling of its random part. */
typedef void finding_handler(const struct finding *finding, void *context);

void discover_variable(const struct rules *rules, const char *name, const char *value,
                       finding_handler *handler, void *context);
/* By shape, or as NAME=VALUE: arguments, histories, replies. The text may hold NULs. */
void discover_text(const struct rules *rules, const char *text, size_t len,
                   finding_handler *handler, void *context);
/*
 * Returns -EBADMSG, and logs nothing, if the file may hold more than was found. Where that is
 * because it is broken, flaw says how, unless it is NULL.
 */
int discover_file(const struct rules *rules, const struct credential_kind *kind,
                  const struct credential_file *file, const char *text, size_t len,
                  struct flaw *flaw, finding_handler *handler, void *context);
/* As much of a file as can be read in that format, as a tree. Free it with json_wipe(). */
cJSON *discover_parse(enum file_format format, const char *text, size_t len);
/* The body of a metadata service's reply. */
void discover_metadata(const struct rules *rules, const char *body, size_t len,
                       finding_handler *handler, void *context);

/* Whether text holds a run that could be a secret in disguise. Hashes, UUIDs and words are not. */
bool holds_opaque_blob(const char *text, size_t len);
