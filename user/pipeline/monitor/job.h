/*
 * A monitor for a CI job. It goes to the background once it is attached, and keeps its text for
 * `stop` to print: a step does not end while anything holds its output open.
 */
#pragma once

#include "base/json.h"
#include "pipeline/common/findings.h"

struct job {
    int text;     /* files in memory: what would have gone to standard error, */
    int markdown; /* and the final summary */
    char *markdown_path;
    int ready; /* tells the foreground that the sensor is attached */
};

#define NO_JOB ((struct job){.text = -1, .markdown = -1, .ready = -1})

/*
 * Forks. Returns 0 in the background, whose standard error is the text. The foreground waits
 * for job_announce(), and then returns 1, or -errno if the background failed.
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
