/*
 * Tells from a name, such as an option's or a header's, how likely its value is to be a secret.
 * Redaction hides more than discovery reports, so this is looser than classify_name().
 */
#pragma once

#include "rules/rules.h"
#include "secrets/redact/internal.h"

enum secrecy {
    SECRET_NOT,
    SECRET_PERHAPS, /* "--key": unless the value reads as ordinary */
    SECRET_LIKELY,  /* "--credentials": unless it is a path */
    SECRET_SURELY,  /* "--password" */
};

/* names.c */
/* The name may be an option's, a variable's, a header's or a field's, in any spelling. */
enum secrecy name_secrecy(const struct rules *rules, struct slice name);
/* Whether an option says that a secret comes on standard input, as "--password-stdin" does. */
bool name_announces_input(const struct rules *rules, struct slice name);

/* values.c */
/* The word that a script or JSON has at the start of the text. ends are its further delimiters. */
struct slice script_word(struct slice text, const char *ends);
/* "$TOKEN" or "Bearer ${TOKEN}" is worth showing, and gives nothing away. */
bool is_reference(struct slice value);
/* The script's arguments that a reference names: bit 1 for "$1" or "sys.argv[1]", and so on. */
uint64_t referenced_arguments(struct slice reference);
/* "22", "8080:80" or "127.0.0.1:53:53/udp". */
bool is_port(struct slice value);
/* Whether a value could be a secret, given what its name says. */
bool could_be_secret(struct slice value, enum secrecy secrecy);
