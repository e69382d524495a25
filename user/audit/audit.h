/*
 * The audit: answers eight questions about what code that runs here could steal. It needs no
 * privilege, and its report holds no secret.
 */
#pragma once

#include "rules/rules.h"

#define AUDIT_MAX_PROBES 16
#define AUDIT_REQUESTS_PER_PROBE 10

enum question_id {
    QUESTION_LISTED,
    QUESTION_READABLE,
    QUESTION_REUSABLE,
    QUESTION_REACH,
    QUESTION_INTERNAL,
    QUESTION_LIMIT,
    QUESTION_NOTICED,
    QUESTION_REVOCABLE,
    QUESTIONS,
};

/* In rising order: a question's result is the greatest result among its evidence. */
enum result {
    RESULT_NOTE, /* evidence that decides nothing */
    RESULT_PASS,
    RESULT_NOT_TESTED,
    RESULT_FAIL,
    RESULTS,
};

struct question {
    const char *id;
    const char *text;
    enum severity severity; /* of a failure */
    const char *remedy;
    const char *how_to_test;
};

extern const struct question questions[QUESTIONS];
extern const char best_remedy[];

struct audit_evidence {
    enum result result;
    char *text; /* redacted, and not escaped */
};

struct audit_answer {
    enum result result;
    ARRAY(struct audit_evidence) evidence;
    size_t unlisted; /* evidence that counted but did not fit in the list */
};

struct audit_report {
    uint64_t time;
    struct audit_answer answers[QUESTIONS];
    size_t requests; /* made to the probes */
};

struct audit_options {
    const struct rules *rules;
    const struct strings *probes; /* URLs */
    const char *trace;            /* of a run of the task, or NULL */
};

/* Errors are logged. Free the report after an error too. */
int audit_run(const struct audit_options *options, struct audit_report *report);
void audit_report_free(struct audit_report *report);

const char *result_name(enum result result);
size_t audit_count(const struct audit_report *report, enum result result);
/* What to do about an answer, or NULL. */
const char *audit_advice(const struct audit_report *report, enum question_id id);

struct buffer;
void audit_write_text(struct buffer *out, const struct audit_report *report, bool colour);
/* One ECS record on one line. */
void audit_write_json(struct buffer *out, const struct audit_report *report);
