/* `credtrace stop`: ends a `monitor --job` through its control socket, and prints its verdict. */
#include <fcntl.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "pipeline/common/control.h"
#include "pipeline/monitor/job.h"
#include "system/outfile.h"

static const char *summary_path;
static struct fail_on fail_on;

static bool is_job(const char *socket, const char *id)
{
    _cleanup_(json_free) cJSON *about = NULL;
    return control_ask(socket, "describe", NULL, &about) == 0 &&
           cJSON_IsTrue(json_get(about, "job")) &&
           (!id || text_equal(json_get_text(about, "id"), id));
}

static int find_job(char **socket, const char *directory, const char *id)
{
    _cleanup_(strings_free) struct strings sockets = {0};
    int err = control_list(directory, &sockets);
    if (err)
        return err;
    array_each(candidate, &sockets) {
        if (!is_job(*candidate, id))
            continue;
        if (*socket)
            return log_error(EINVAL, "several jobs are being watched: start each with a --sandbox "
                                     "ID of its own, and give that ID here");
        *socket = xstrdup(*candidate);
    }
    if (!*socket)
        return log_error(ESRCH, "there is no verdict: 'credtrace monitor --job' was not started "
                                "for this job, or has been killed");
    return 0;
}

static int append_summary(const char *markdown)
{
    _cleanup_(outfile_free) struct outfile *file = NULL;
    int err = outfile_open(&file, summary_path, O_APPEND, 0644)
                  ?: outfile_write(file, markdown, strlen(markdown));
    return err ? log_errno(err, "cannot write the summary to %s", summary_path) : 0;
}

static int stop_job(struct watch_config *config, int count, char **operands)
{
    if (count > 1)
        return log_error(EINVAL, "stop takes at most one ID; see 'credtrace stop --help'");
    _cleanup_free_ char *socket = NULL;
    if (geteuid())
        return log_error(EPERM, "only root may talk to a watch: use sudo");
    int err = find_job(&socket, config->runtime_directory, operands[0]);
    if (err)
        return err;
    _cleanup_(json_free) cJSON *reply = NULL;
    err = control_ask(socket, "stop", NULL, &reply);
    if (err)
        return log_errno(err, "the monitor gave no verdict");

    struct job_result result = job_result_from_json(reply);
    fputs(result.text, stdout);
    err = summary_path ? append_summary(result.markdown) : 0;
    if (result.fails || fail_on_is_met(&fail_on, &result.findings))
        return EXIT_FAIL_ON;
    return result.trouble ? EXIT_TROUBLE : err;
}

static const struct option_spec own_options[] = {
    {"summary", "FILE", "append the verdict and the alerts to this file, as Markdown", option_text,
     &summary_path},
    {"fail-on", "LEVEL", FAIL_ON_HELP, option_fail_on, &fail_on},
    {0},
};

const struct command stop_command = {
    .name = "stop",
    .operands = "[ID]",
    .summary = "end a CI job's monitor, and give its verdict",
    .description = "Ends the monitor that 'credtrace monitor --job' started, and prints its alerts "
                   "and verdict. ID is that monitor's --sandbox, and is needed only if there are "
                   "several. If the monitor is gone, nothing vouches for the job: the exit status "
                   "is 125.",
    .examples = {{"As a job's last step",
                  "sudo credtrace stop --fail-on high --summary \"$GITHUB_STEP_SUMMARY\""}},
    .options = {own_options, control_options},
    .run = stop_job,
};
