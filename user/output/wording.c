#include "output/wording.h"

#include <inttypes.h>

#include "base/text.h"

void wording_count(struct buffer *out, uint64_t count, const char *one, const char *many)
{
    buffer_format(out, "%" PRIu64 " %s", count, count == 1 ? one : many);
}

static void add_path(struct buffer *out, const char *path, const char *home)
{
    size_t len = home ? strlen(home) : 0;
    if (len > 1 && text_starts_with(path, home) && path[len] == '/')
        buffer_format(out, "~%s", path + len);
    else
        buffer_add_text(out, path);
}

void wording_origin(struct buffer *out, const char *origin, const char *home)
{
    static const struct {
        const char *prefix, *phrase;
    } origins[] = {
        {"file:", ""},
        {"env:", "environment variable "},
        {"process:", "process "},
        {"metadata:", "metadata service "},
        {"issued:", "a response from "},
        {"argv", "command arguments"},
        {"stdin:", "the standard input of "},
        {"pipe:", "a pipe into "},
        {"unknown", "a source that was not seen"},
        {"", ""},
    };
    size_t i = 0;
    while (!text_starts_with(origin, origins[i].prefix))
        i++;
    buffer_add_text(out, origins[i].phrase);
    add_path(out, origin + strlen(origins[i].prefix), home);
}

void wording_hop(struct buffer *out, const struct hop *hop, const char *home)
{
    if (text_equal(hop->type, "process") && !hop->process.pid) {
        buffer_add_text(out, "a process that the sensor did not see");
    } else if (text_equal(hop->type, "process")) {
        buffer_format(out, "%s (%" PRIu64 ")", path_basename(hop->name ?: "process"),
                      hop->process.pid);
    } else if (text_equal(hop->type, "source")) {
        wording_origin(out, hop->name ?: "", home);
    } else if (text_equal(hop->type, "exit")) {
        buffer_add_text(out, hop->name ?: "exit");
    } else {
        buffer_format(out, "%s%s", hop->type, hop->name ? " " : "");
        add_path(out, hop->name ?: "", home);
    }
}

uint64_t summary_alert_count(const struct summary *summary)
{
    uint64_t count = 0;
    for (int severity = 0; severity < SEVERITIES; severity++)
        count += summary->alerts[severity];
    return count;
}

static void add_alert_counts(struct buffer *out, const struct summary *summary)
{
    const char *separator = " (";
    wording_count(out, summary_alert_count(summary), "alert", "alerts");
    for (int severity = SEVERITIES - 1; severity >= 0; severity--) {
        if (!summary->alerts[severity])
            continue;
        buffer_format(out, "%s%" PRIu64 " %s", separator, summary->alerts[severity],
                      severity_name(severity));
        separator = ", ";
    }
    buffer_add_char(out, ')');
}

static void add_credential_counts(struct buffer *out, const struct summary *summary)
{
    size_t decoys = 0;
    array_each(credential, &summary->credentials)
        decoys += credential->decoy;
    size_t real = summary->credentials.count - decoys;
    if (decoys) {
        buffer_add_text(out, real ? ", " : " and ");
        wording_count(out, decoys, "decoy", "decoys");
    }
    if (real || !decoys) {
        buffer_add_text(out, " and ");
        wording_count(out, real, "credential", "credentials");
    }
}

void wording_summary(struct buffer *out, const struct summary *summary)
{
    if (summary_alert_count(summary))
        add_alert_counts(out, summary);
    else
        buffer_add_text(out, verdict_name(summary->verdict));
    buffer_add_text(out, "; watched ");
    wording_count(out, summary->processes, "process", "processes");
    /* A monitor's credentials are in the summaries of its sandboxes. */
    if (summary->sandbox || summary->credentials.count)
        add_credential_counts(out, summary);
    if (summary->lost)
        buffer_format(out, "; lost %" PRIu64, summary->lost);
}

void wording_container(struct buffer *out, const struct container *container)
{
    if (!container)
        return;
    if (container->name)
        buffer_format(out, "container %s", container->name);
    if (container->name && container->image)
        buffer_format(out, " (%s)", container->image);
    if (container->pod)
        buffer_format(out, "%spod %s/%s", container->name ? " of " : "", container->namespace ?: "",
                      container->pod);
}
