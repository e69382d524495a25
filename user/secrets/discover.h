/*
 * Finds secrets in variables, arguments and files, as the catalogue in rules/ describes them.
 *
 * A file is parsed into a tree (format_*.c), and each value in the tree is tested by its name
 * (named_value.c) and by its shape (free_text.c). A value that is itself a document or an encoding
 * is opened and searched again (nested.c). Every finding leaves through search_report().
 */
#pragma once

#include "base/json.h"
#include "base/slice.h"
#include "rules/rules.h"

/* A tree can take sixty times the memory of its text. Larger texts are searched by shape. */
#define MAX_PARSED (1 << 20)

/* One secret. Its strings are borrowed, and are wiped once the handler returns. */
struct finding {
    const struct credential_kind *kind;
    const struct credential_kind *declared; /* the user's kind that names its variable, or NULL */
    const char *value; /* the same bytes, however its file was quoted or saved */
    size_t len;
    /*
     * Where the secret stood in the text that was passed to discover_text() or discover_variable().
     * NULL if it was found in a decoded copy.
     */
    const char *raw;
    size_t raw_len;
    /*
     * The part to scan traffic for. It leaves out what is public: a fixed prefix, a JWT's header
     * and claims, or a private key's public numbers.
     */
    const char *random;
    size_t random_len; /* 0 if it is too short or guessable to scan for */
    const char *label; /* the key or variable that held it, or NULL */
    const char *key_id;
    const char *subject;
    uint64_t expires;    /* seconds since the epoch, or 0 */
    bool by_name;        /* its kind comes from its name or file, and not from its shape */
    bool in_base64;      /* it was stored in base64 */
    bool is_context;     /* it is a short password with the text around it, and no secret itself */
    struct slice scheme; /* of the URL whose password it is */
    const char *around;  /* the JSON, connection string or JSON file that holds it, or NULL */
    size_t around_len;
    const cJSON *siblings; /* the object that holds it in a parsed text, or NULL */
    struct strings homes;  /* the hosts named beside it, as hosts_add() takes them */
};

/* The first place where a file is not in its format. */
struct flaw {
    size_t line;
    const char *cause; /* a constant, which quotes none of the text; NULL if there is no flaw */
};

/*
 * The handler may get one secret twice: with another home, or with another spelling of its random
 * part.
 */
typedef void finding_handler(const struct finding *finding, void *context);

void discover_variable(const struct rules *rules, const char *name, const char *value,
                       finding_handler *handler, void *context);
/*
 * Searches free text, such as arguments, histories and replies, by shape and for NAME=VALUE. The
 * text may hold NULs.
 */
void discover_text(const struct rules *rules, const char *text, size_t len,
                   finding_handler *handler, void *context);
/*
 * Searches a credential file. Returns -EBADMSG, and logs nothing, if the file may hold more secrets
 * than were found. If that is because the file is malformed, flaw says where and how. flaw may be
 * NULL.
 */
int discover_file(const struct rules *rules, const struct credential_kind *kind,
                  const struct credential_file *file, const char *text, size_t len,
                  struct flaw *flaw, finding_handler *handler, void *context);
/* As much of a file as can be read in that format, as a tree. Free it with json_wipe(). */
cJSON *discover_parse(enum file_format format, const char *text, size_t len);
/* Searches the body of a metadata service's reply. */
void discover_metadata(const struct rules *rules, const char *body, size_t len,
                       finding_handler *handler, void *context);

/*
 * Whether the text has a run of characters that could be an encoded or encrypted secret. Hashes,
 * UUIDs and words do not count.
 */
bool holds_opaque_blob(const char *text, size_t len);
