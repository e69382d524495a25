/*
 * The redactor's state, and the functions that the files of redact/ share. Each hide_*() flags some
 * bytes of a struct redaction.
 */
#pragma once

#include <ctype.h>

#include "base/slice.h"
#include "base/table.h"
#include "secrets/redact.h"
#include "secrets/redact/short_values.h"

/* What stands around a word in a command line, a script or JSON. */
#define BORDERS " \t\r\n\"'`=:,;()[]{}<>|\\"

struct redactor {
    const struct rules *rules;
    struct matcher *matcher;
    const struct value_filter *filter;
    struct short_values short_values;
    struct short_values short_passwords; /* see short_passwords.c */
    struct table *short_password_order;  /* of those passwords, for evicting the oldest */
    struct table *vocabulary;            /* the words of the rule files, in lower case */
    struct table *programs;      /* a struct password_options for each that the rules name */
    struct table *hosts;         /* what redactor_spare_host() was given, and its long labels */
    struct table *hidden_labels; /* from a stand-in to its label; NULL unless they are kept */
    struct table *phrases;       /* the first words of the "programs" that have several */
};

/* Why a byte is hidden. The greater reason wins. */
enum hidden_as {
    HIDDEN_GUESS = 1, /* only because it looks random */
    HIDDEN_SECRET,
};

static inline bool is_letter_or_digit(char c)
{
    return (unsigned)((c | 0x20) - 'a') < 26 || (unsigned)(c - '0') < 10;
}

/* Unlike strchr(), it counts a NUL as in the set, since a NUL ends an argument. */
static inline bool is_nul_or(char c, const char *set)
{
    return strchr(set, c) != NULL;
}

/* redaction.c */
struct slice redaction_text(const struct redaction *redaction);
/* part lies within the redaction's text. */
void redaction_hide(struct redaction *redaction, struct slice part, enum hidden_as reason);
void redaction_free(struct redaction *redaction);
/* Cuts the next run of letters and digits off the text. It is empty if there is none. */
struct slice next_run(struct slice *text);

/* escapes.c */
#define ESCAPES_MAX 3 /* one inside the other */

enum escaping {
    ESCAPING_PERCENT,
    ESCAPING_BACKSLASH, /* of JSON, of C and of shells, with a shell's ways to quote a quote */
    ESCAPINGS,
};

/* A text with one kind of escapes undone. */
struct unescaped_layer {
    struct redaction redaction;
    struct buffer text;
    uint32_t *starts; /* where each byte came from, and then the escaped text's length */
};

/* Returns false, with nothing to close, if the text has no such escape. */
bool layer_open(struct unescaped_layer *layer, const struct redaction *outer,
                enum escaping escaping);
/* Hides in the outer text what was hidden in the layer, and frees the layer. */
void layer_close(struct unescaped_layer *layer, struct redaction *outer);

/* known.c */
void hide_known(const struct redactor *redactor, struct redaction *redaction, enum text_kind kind);
/* Whatever has the shape of a secret, known or not. */
void hide_shapes(const struct redactor *redactor, struct redaction *redaction);

/* short_passwords.c */
void short_passwords_init(struct redactor *redactor);

/* options.c */
void programs_index(struct redactor *redactor);

/* commands.c */
/* Values that the words before them give away. Arguments may be joined by NULs. */
void hide_labelled(const struct redactor *redactor, struct redaction *redaction);

/* urls.c */
void hide_url_parts(struct redaction *redaction);

/* random_words.c */
void words_init(void);
void hide_random_words(const struct redactor *redactor, struct redaction *redaction,
                       enum text_kind kind);
/* Whether letters follow each other as they do in words, or as in none. Some text is neither. */
bool is_pronounceable(struct slice letters);
bool is_gibberish(struct slice letters);

/* password_words.c */
void hide_password_words(const struct redactor *redactor, struct redaction *redaction);
/* Whether it has both letter cases, and most of its letters are in no word. */
bool has_random_case(struct slice word);

/* ordinary_ids.c */
/*
 * In a copy of the text, overwrites with spaces the random parts that ordinary names have, so that
 * they are not hidden.
 */
void blank_ordinary_ids(const struct redactor *redactor, struct slice text, char *copy);

/* vocabulary.c */
void vocabulary_build(struct redactor *redactor);
/* Whether the rule files spell each of the text's runs of letters and digits. */
bool vocabulary_has(const struct redactor *redactor, struct slice text);

/* hosts.c */
char *redact_host(const struct redactor *redactor, struct slice text, bool marked);
/* Whether enough of a host's label looks random for it to be a secret. */
bool label_is_random(const struct redactor *redactor, struct slice label);

/* host_labels.c */
void host_label_keep(const struct redactor *redactor, struct slice stand_in, const char *label);

/* places.c */
/*
 * Writes the name of a header or field, to free. Hidden bytes are replaced, except the letters that
 * rules test for.
 */
char *place_write(const struct rules *rules, struct redaction *whole);

/* redactor.c */
/*
 * Appends a part of the text. With stand_ins, a word that is hidden only for looking random gets a
 * stand-in in place of REDACTED.
 */
void redaction_write(const struct redaction *redaction, struct slice part, bool stand_ins,
                     struct buffer *out);
