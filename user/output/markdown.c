#include "output/markdown.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/text.h"
#include "output/format.h"
#include "output/wording.h"

/* GitHub drops a summary of more than 1 MiB. */
#define ROWS_MAX 25
#define ITEMS_MAX 50
#define TEXT_MAX 600

/*
 * A code span is the one place where Markdown acts on nothing: no HTML, links or mentions. Only a
 * backtick, and a table's bar, could end it.
 */
static void add_code(struct buffer *out, const char *text)
{
    _cleanup_(buffer_free) struct buffer safe = {0};
    text_escape_terminal(&safe, text && *text ? text : "-");

    buffer_add_char(out, '`');
    for (size_t at = 0; at < safe.len; at++) {
        if (at >= TEXT_MAX && (safe.data[at] & 0xc0) != 0x80) {
            buffer_add_text(out, "…");
            break;
        }
        if (safe.data[at] == '`' || safe.data[at] == '|')
            buffer_format(out, "\\x%02x", safe.data[at]);
        else
            buffer_add_char(out, safe.data[at]);
    }
    buffer_add_char(out, '`');
}

static void add_rotation(struct markdown *markdown, const struct alert *alert,
                         const struct alert_credential *credential)
{
    if (credential->decoy)
        return;
    _cleanup_(buffer_free) struct buffer origin = {0}, item = {0};
    wording_origin(&origin, credential->origin ?: "", alert->home);
    add_code(&item, credential->kind);
    buffer_format(&item, " %016" PRIx64 " from ", credential->fingerprint);
    add_code(&item, origin.data);
    if (credential->rotate) {
        buffer_add_text(&item, ": ");
        add_code(&item, credential->rotate);
    }
    if (markdown->rotations.count < ITEMS_MAX)
        strings_add_once(&markdown->rotations, item.data);
}

void markdown_add_alert(struct markdown *markdown, const struct alert *alert)
{
    if (alert->has_exit && !alert->blocked && alert->severity >= SEVERITY_HIGH)
        array_each(credential, &alert->credentials)
            add_rotation(markdown, alert, credential);
    if (markdown->counts[alert->severity]++ >= ROWS_MAX)
        return;

    _cleanup_(buffer_free) struct buffer route = {0};
    array_each(hop, &alert->path) {
        buffer_add_text(&route, route.len ? " → " : "");
        wording_hop(&route, hop, alert->home);
    }

    _cleanup_(buffer_free) struct buffer container = {0};
    wording_container(&container, alert->container);
    if (container.len)
        buffer_format(&route, ", in %s", container.data);

    struct buffer *row = &markdown->rows[alert->severity];
    const char *cells[] = {alert->rule->id, alert->message, route.data, alert->proof};
    buffer_format(row, "| **%s**%s |", severity_name(alert->severity),
                  alert->blocked       ? ", blocked"
                  : alert->would_block ? ", would be blocked"
                                       : "");
    for (size_t i = 0; i < ARRAY_SIZE(cells); i++) {
        buffer_add_char(row, ' ');
        add_code(row, cells[i]);
        buffer_add_text(row, " |");
    }
    buffer_add_char(row, '\n');
}

static void add_alerts(const struct markdown *markdown, struct buffer *out)
{
    size_t hidden = 0;
    buffer_add_text(out, "\n| Severity | Rule | What happened | Path | Proof |\n"
                         "| --- | --- | --- | --- | --- |\n");
    for (int severity = SEVERITIES - 1; severity >= 0; severity--) {
        buffer_add_text(out, buffer_text(&markdown->rows[severity]));
        hidden += markdown->counts[severity] - MIN(markdown->counts[severity], ROWS_MAX);
    }
    if (hidden)
        buffer_format(out, "\nThis table leaves out %zu; the JSON output has them all.\n", hidden);
}

void markdown_write(const struct markdown *markdown, const struct summary *summary,
                    struct buffer *out)
{
    buffer_format(out, "\n## credtrace: %s\n\n", verdict_name(summary->verdict));
    size_t sentence = out->len;
    wording_summary(out, summary);
    out->data[sentence] = (char)toupper(out->data[sentence]);
    buffer_add_text(out, ".\n");
    if (summary_alert_count(summary))
        add_alerts(markdown, out);

    if (markdown->rotations.count)
        buffer_add_text(out, "\n### Rotate\n\n");
    array_each(rotation, &markdown->rotations)
        buffer_format(out, "- %s\n", *rotation);
    if (markdown->rotations.count == ITEMS_MAX)
        buffer_add_text(out, "- There may be more: see the JSON output.\n");

    if (summary->reasons.count)
        buffer_add_text(out, "\n### Not covered\n\n");
    array_each(reason, &summary->reasons) {
        buffer_add_text(out, "- ");
        add_code(out, *reason);
        buffer_add_char(out, '\n');
    }
}

void markdown_free(struct markdown *markdown)
{
    for (int severity = 0; severity < SEVERITIES; severity++)
        buffer_free(&markdown->rows[severity]);
    strings_free(&markdown->rotations);
}

static int open_markdown(struct stream *stream, void **state, const struct output_options *options)
{
    if (!options->markdown)
        return 0;
    *state = xalloc(sizeof(struct markdown));
    return stream_open_path(stream, "markdown", options->markdown, O_APPEND, options->lossless);
}

/* The alerts are collected, and written all together with the final summary. */
static void write_markdown(void *markdown, const struct record *record, struct buffer *out)
{
    if (record->type == RECORD_ALERT)
        markdown_add_alert(markdown, record->alert);
    else if (record->type == RECORD_SUMMARY && record->summary->final)
        markdown_write(markdown, record->summary, out);
}

static void free_markdown(void *markdown)
{
    markdown_free(markdown);
    free(markdown);
}

const struct output_format markdown_output = {
    .open = open_markdown,
    .write = write_markdown,
    .free = free_markdown,
};
