#include "pipeline/monitor/job.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"

/* The most text that is shown. A longer text loses its start, since the verdict is at the end. */
#define SHOWN_MAX ((off_t)4 << 20)

static void read_tail(struct buffer *out, int fd)
{
    off_t size = MAX(lseek(fd, 0, SEEK_END), 0), len = MIN(size, SHOWN_MAX);
    _cleanup_free_ char *bytes = xalloc(len + 1);
    ssize_t got = pread(fd, bytes, len, size - len);
    if (len < size)
        buffer_add_text(out, "credtrace: the earlier text is left out; --json has every alert\n…");
    text_add_valid(out, bytes, MAX(got, 0));
}

static int await_background(const struct job *job, int ready)
{
    char byte;
    bool attached = read(ready, &byte, 1) == 1;
    _cleanup_(buffer_free) struct buffer text = {0};
    read_tail(&text, job->text);
    fputs(buffer_text(&text), stderr);
    return attached ? 1 : log_error(ECHILD, "the job is not being watched");
}

static int become_background(struct job *job)
{
    _cleanup_close_ int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0 || setsid() < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(nothing, STDOUT_FILENO) < 0 || dup2(job->text, STDERR_FILENO) < 0)
        return log_errno(errno, "cannot go to the background");
    job->markdown_path = xformat("/proc/self/fd/%d", job->markdown);
    return 0;
}

int job_detach(struct job *job)
{
    closefrom(STDERR_FILENO + 1);
    int ends[2];
    job->text = memfd_create("text", MFD_CLOEXEC);
    job->markdown = memfd_create("markdown", MFD_CLOEXEC);
    if (job->text < 0 || job->markdown < 0 || pipe2(ends, O_CLOEXEC))
        return log_errno(errno, "cannot go to the background");
    _cleanup_close_ int ready = ends[0];
    job->ready = ends[1];

    pid_t pid = fork();
    if (pid < 0)
        return log_errno(errno, "cannot go to the background");
    if (pid == 0)
        return become_background(job);
    close_fd(&job->ready);
    return await_background(job, ready);
}

void job_announce(struct job *job)
{
    if (job->ready >= 0 && write(job->ready, "", 1) < 0)
        log_line(LOG_LEVEL_WARNING, errno, "the step that started the monitor did not wait for it");
    close_fd(&job->ready);
}

void job_free(struct job *job)
{
    close_fd(&job->text);
    close_fd(&job->markdown);
    close_fd(&job->ready);
    free(take_ptr(job->markdown_path));
}

static void add_file(cJSON *json, const char *key, int fd)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    read_tail(&text, fd);
    cJSON_AddStringToObject(json, key, buffer_text(&text));
}

cJSON *job_result_to_json(const struct job *job, const struct job_result *result)
{
    cJSON *json = cJSON_CreateObject();
    add_file(json, "text", job->text);
    add_file(json, "markdown", job->markdown);
    for (int severity = 0; severity < SEVERITIES; severity++)
        cJSON_AddNumberToObject(json, severity_name(severity), result->findings.alerts[severity]);
    cJSON_AddBoolToObject(json, "incomplete", result->findings.incomplete);
    cJSON_AddBoolToObject(json, "fails", result->fails);
    cJSON_AddBoolToObject(json, "trouble", result->trouble);
    return json;
}

struct job_result job_result_from_json(const cJSON *json)
{
    struct job_result result = {
        .text = json_get_text(json, "text") ?: "",
        .markdown = json_get_text(json, "markdown") ?: "",
        .findings.incomplete = !cJSON_IsFalse(json_get(json, "incomplete")),
        .fails = cJSON_IsTrue(json_get(json, "fails")),
        .trouble = !cJSON_IsFalse(json_get(json, "trouble")),
    };
    for (int severity = 0; severity < SEVERITIES; severity++)
        result.findings.alerts[severity] = json_get_number(json, severity_name(severity));
    return result;
}
