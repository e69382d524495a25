/*
 * The state of hide_labelled()'s pass over a command line or script, which commands.c, options.c,
 * fields.c and value_extents.c share.
 */
#pragma once

#include "secrets/redact/secret_names.h"

#define BLANKS " \t\r\n"
#define QUOTES "\"'"
#define RECENT_PROGRAMS 4
#define RECENT_ASSIGNMENTS 16
/* The longest word in which short options are taken to stand together, as in "-rqP". */
#define CLUSTER_MAX 5
/* Only this much of a value is examined, so that the pass takes linear time. */
#define SAMPLE_MAX 256

/* What the words so far have said of the command that they belong to. */
struct command_state {
    /* Any word may be the program, as after sudo or docker exec. The latest is first. */
    const struct password_options *programs[RECENT_PROGRAMS];
    bool has_password; /* one of their options has had its value */
    bool takes_none;   /* the latest program that the rules know takes no password */
    bool hides_operands;
    bool names_user;       /* with "-u" or "login", so that a "-p" is for the password */
    bool sets_option;      /* with "set" or "config", so that a name is followed by its value */
    bool about_secret;     /* as in "gh secret set", so that its "--body" is one */
    bool reads_password;   /* from its input */
    const char *phrase;    /* its words so far of a "programs" entry such as "mc alias set" */
    const char *printed;   /* where the operands of an echo start */
    struct slice piped_in; /* the operands of the echo before it */
};

/*
 * The command around an argument or a quotation. A ';' inside either does not end that command, so
 * its state is restored afterwards.
 */
struct saved_command {
    struct command_state outer;
    bool interrupted;
};

/* What kind of place a value stands in, which decides where the value ends. */
enum value_extent {
    EXTENT_ARGUMENT,
    EXTENT_WORD,
    EXTENT_ITEM, /* of an object: a word that also ends at a comma */
    EXTENT_LINE,
    EXTENT_QUOTATION,
    EXTENT_ELEMENT, /* of XML */
};

/* A variable of a script, whose value is a secret if the variable is used as one. */
struct script_assignment {
    struct slice name;
    const char *value;
};

struct command_scan {
    const struct redactor *redactor;
    struct redaction *redaction;
    const char *end;
    struct command_state command;
    struct saved_command argument, quotation;
    char quote;
    bool is_literal; /* in the first word of an argument that is no script */
    struct script_assignment assignments[RECENT_ASSIGNMENTS];
    size_t assignment_count;
    const char *argument_start;
    uint64_t secret_arguments; /* that a script uses as secrets: bit 1 is the next argument */
};

static inline char char_before(const struct command_scan *scan, const char *at)
{
    return at > scan->redaction->text ? at[-1] : '\0';
}

static inline struct slice from(const struct command_scan *scan, const char *at)
{
    return slice_between(at, scan->end);
}

/* value_extents.c */
/* The value at the start of the text. */
struct slice value_in(const struct command_scan *scan, struct slice text, enum value_extent extent);
/* The first SAMPLE_MAX bytes of the value that starts here, without its quotes. */
struct slice value_sample(const struct command_scan *scan, const char *at,
                          enum value_extent extent);
/* Hides the value that starts here, if it could be a secret. Returns its end, or else NULL. */
const char *hide_value(struct command_scan *scan, const char *at, enum value_extent extent,
                       enum secrecy secrecy);
/* The start of the word after one that ends here, in arguments, a script or a list. Or NULL. */
const char *word_after(const struct command_scan *scan, const char *at, enum value_extent *extent);

/* options.c and fields.c. The read_*() return the end of what they hid, or NULL. */
bool is_option(struct slice word);
/* The command reads a password from its input: hides what was piped to it. */
void note_password_input(struct command_scan *scan);
const char *read_option(struct command_scan *scan, struct slice word);
/* NAME=VALUE and NAME: VALUE. rest starts at the '=' or ':'. */
const char *read_field(struct command_scan *scan, struct slice name, struct slice rest);
