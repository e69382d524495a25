/*
 * `monitor --job`, the monitor for a CI job. It goes to the background once the sensor is attached.
 * A CI step does not end while any process holds its output open, so the monitor writes its text to
 * memory, for `credtrace stop` to print.
 */
#pragma once

#include "base/json.h"
#include "pipeline/common/findings.h"

struct job {
    int text;     /* a memfd with what would have gone to standard error */
    int markdown; /* a memfd with the final summary */
    char *markdown_path;
    int ready; /* tells the foreground that the sensor is attached */
};

#define NO_JOB ((struct job){.text = -1, .markdown = -1, .ready = -1})

/*
 * Forks. The child goes to the background, gets job->text as its standard error, and returns 0. The
 * parent waits for the child's job_announce() and returns 1, or -errno if the child failed.
 */
int job_detach(struct job *job);
void job_announce(struct job *job);
void job_free(struct job *job);

/* What a job that has ended tells `stop`. */
struct job_result {
    const char *text;
    const char *markdown;
    struct findings findings;
    bool fails;   /* the --fail-on that the monitor was given is met */
    bool trouble; /* credtrace itself failed */
};

/* Adds the job's text and Markdown to the result. */
cJSON *job_result_to_json(const struct job *job, const struct job_result *result);
/* The result borrows from the JSON. */
struct job_result job_result_from_json(const cJSON *json);
