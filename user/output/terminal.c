#include "output/terminal.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/host.h"
#include "base/text.h"
#include "output/format.h"
#include "output/wording.h"

#define BOLD "1"
#define DIM "2"
/* Watched code chooses much of a line, and must not scroll the rest of the alert away. */
#define LINE_MAX_BYTES 1000

struct page {
    struct buffer *out;
    struct terminal_style style;
    struct buffer line; /* raw text, until add_row() escapes it */
};

static const char *const severity_colours[SEVERITIES] = {
    [SEVERITY_LOW] = "1;36",
    [SEVERITY_MEDIUM] = "1;33",
    [SEVERITY_HIGH] = "1;31",
    [SEVERITY_CRITICAL] = "1;35",
};
static const char *const verdict_colours[] = {
    [VERDICT_CLEAN] = "1;32",
    [VERDICT_INCONCLUSIVE] = "1;33",
    [VERDICT_ALERTS] = "1;31",
};

bool terminal_wants_colour(void)
{
    return !*(getenv("NO_COLOR") ?: "") && !text_equal(getenv("TERM"), "dumb");
}

static void add_coloured(struct page *page, const char *colour, const char *text)
{
    if (colour && page->style.colour)
        buffer_format(page->out, "\033[%sm", colour);
    text_escape_terminal(page->out, text);
    if (colour && page->style.colour)
        buffer_add_text(page->out, "\033[0m");
}

static void end_line(struct page *page, const char *colour)
{
    size_t cut = LINE_MAX_BYTES;
    if (page->line.len > cut) {
        while (cut && (page->line.data[cut] & 0xc0) == 0x80)
            cut--;
        buffer_truncate(&page->line, cut);
        buffer_add_text(&page->line, "…");
    }
    add_coloured(page, colour, buffer_text(&page->line));
    buffer_add_char(page->out, '\n');
    buffer_free(&page->line);
}

/* Writes a labelled row with the pending line and then text. An empty row is left out. */
static void add_row(struct page *page, const char *label, const char *text)
{
    buffer_add_text(&page->line, text ?: "");
    if (page->line.len) {
        buffer_add_text(page->out, "  ");
        add_coloured(page, DIM, label);
        buffer_format(page->out, "%*s", (int)(strlen("proof  ") - strlen(label)), "");
        end_line(page, NULL);
    }
    buffer_free(&page->line);
}

static void add_sources(struct page *page, const struct alert *alert)
{
    array_each(credential, &alert->credentials) {
        const char *origin = credential->origin ?: "";
        wording_origin(&page->line, origin, alert->home);
        if (credential->key_id)
            buffer_format(&page->line, " (%s)", credential->key_id);
        else if (alert->credentials.count > 1 && credential->label &&
                 !text_ends_with(origin, credential->label))
            buffer_format(&page->line, " (%s)", credential->label);
        add_row(page, credential == alert->credentials.items ? "from" : "", NULL);
    }
}

static void add_route(struct page *page, const struct alert *alert)
{
    char client[ADDRESS_TEXT_MAX];
    if (address_is_set(&alert->destination.client)) {
        add_row(page, "via", address_format(&alert->destination.client, client));
        return;
    }
    array_each(hop, &alert->path) {
        if (text_equal(hop->type, "source") || text_equal(hop->type, "exit"))
            continue;
        buffer_add_text(&page->line, page->line.len ? " → " : "");
        wording_hop(&page->line, hop, alert->home);
    }
    if (!page->line.len && alert->process.id.pid)
        wording_hop(&page->line,
                    &(struct hop){"process", alert->process.executable, alert->process.id}, NULL);
    add_row(page, "via", NULL);
}

/* Only what the message does not say already. */
static void add_destination(struct page *page, const struct alert *alert)
{
    const struct alert_destination *to = &alert->destination;
    bool failed = alert->blocked || alert->outcome == OUTCOME_FAILURE;
    char address[ADDRESS_TEXT_MAX];
    const char *host = address_is_set(&to->address) ? address_format(&to->address, address)
                       : to->brokered && to->method ? to->domain
                                                    : NULL;
    if (!host || !(to->domain || to->method || to->claimed || failed))
        return;

    format_endpoint(&page->line, host, to->port);
    if (to->proxy)
        buffer_format(&page->line, ", through the proxy %s", to->proxy);
    if (failed && !alert->masked)
        buffer_add_text(&page->line, alert->blocked ? ", blocked" : ", but the send failed");
    if (to->claimed)
        buffer_format(&page->line, ", calling it %s", to->claimed);
    if (to->method)
        buffer_format(&page->line, ", %s %s", to->method, to->path ?: "");
    add_row(page, "to", NULL);
}

static void add_place(struct page *page, const struct alert *alert)
{
    char time[CLOCK_TEXT_MAX];
    wording_container(&page->line, alert->container);
    if (page->style.many_sandboxes && alert->sandbox)
        buffer_format(&page->line, "%s%s, at %s", page->line.len ? ", sandbox " : "",
                      alert->sandbox, clock_format(alert->time, time));
    add_row(page, "in", NULL);
}

void terminal_alert(struct buffer *out, const struct alert *alert, struct terminal_style style)
{
    struct page page = {.out = out, .style = style};
    add_coloured(&page, severity_colours[alert->severity], severity_name(alert->severity));
    buffer_add_text(out, "  ");
    buffer_format(&page.line, "%s: %s", alert->rule->id, alert->message ?: "");
    end_line(&page, BOLD);

    add_sources(&page, alert);
    add_route(&page, alert);
    add_destination(&page, alert);
    add_row(&page, "proof", alert->proof);
    add_row(&page, "next", alert->advice);
    add_place(&page, alert);
    add_row(&page, "id", alert->id);
    buffer_add_char(out, '\n');
}

void terminal_summary(struct buffer *out, const struct summary *summary,
                      struct terminal_style style)
{
    struct page page = {.out = out, .style = style};
    buffer_add_text(out, "credtrace: ");
    if (!summary->final && summary->sandbox) {
        wording_container(&page.line, summary->container);
        buffer_format(&page.line, "%ssandbox %s ended: ", page.line.len ? ", " : "",
                      summary->sandbox);
    }
    wording_summary(&page.line, summary);
    end_line(&page, verdict_colours[summary->verdict]);

    array_each(reason, &summary->reasons)
        add_row(&page, "gap", *reason);
    array_each(exception, &summary->exceptions) {
        wording_count(&page.line, exception->count, "alert", "alerts");
        buffer_add_text(&page.line, ", by the exception: ");
        add_row(&page, "quiet", exception->name);
    }
}

static int open_terminal(struct stream *stream, void **state, const struct output_options *options)
{
    int err = 0;
    if (options->log)
        err = stream_open_path(stream, "log", options->log, O_APPEND, options->lossless);
    else if (options->terminal_fd >= 0)
        err = stream_open_fd(stream, "terminal", options->terminal_fd, options->lossless);

    struct terminal_style *style = *state = xalloc(sizeof(*style));
    style->colour = stream->terminal && terminal_wants_colour();
    return err;
}

static void write_terminal(void *state, const struct record *record, struct buffer *out)
{
    struct terminal_style *style = state;
    style->many_sandboxes = watch_has_many_sandboxes(record->watch);
    if (record->type == RECORD_ALERT)
        terminal_alert(out, record->alert, *style);
    else if (record->type == RECORD_SUMMARY)
        terminal_summary(out, record->summary, *style);
}

const struct output_format terminal_output = {
    .open = open_terminal,
    .write = write_terminal,
    .free = free,
    .reopens = true,
};
