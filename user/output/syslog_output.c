/* The format of --syslog. Messages go to the local daemon, or through the helper to a server. */
#include "output/format.h"
#include "output/links.h"

static int open_syslog(struct stream *stream, void **state, const struct output_options *options)
{
    const struct output_links *links = options->links;
    *state = (void *)links;
    if (!options->syslog)
        return 0;
    struct backlog_sink sink = links->syslog.transport == SYSLOG_LOCAL
                                   ? syslog_local_sink(links->syslog.host)
                                   : helper_syslog_sink(links->helper);
    return stream_open(stream, "syslog", &sink, options->lossless);
}

static void write_syslog(void *state, const struct record *record, struct buffer *out)
{
    const struct output_links *links = state;
    if (record->type == RECORD_FACT && record->fact->fact->type != FACT_REQUEST)
        return;
    if (links->syslog.transport != SYSLOG_LOCAL)
        helper_begin_message(out, record->priority);
    syslog_format(out, record, links->syslog.transport);
}

static uint64_t count_spooled(const void *state)
{
    const struct output_links *links = state;
    return helper_waiting(links->helper);
}

static int finish_helper(void *state, uint64_t deadline)
{
    const struct output_links *links = state;
    return helper_finish(links->helper, deadline);
}

const struct output_format syslog_output = {
    .open = open_syslog,
    .write = write_syslog,
    .waiting = count_spooled,
    .finish = finish_helper,
    .best_effort = true,
};
