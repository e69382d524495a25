#include "output/links.h"

#include <unistd.h>

#include "base/log.h"

int output_links_open(struct output_links *links, const struct output_options *options,
                      bool supervised)
{
    int err = options->syslog ? syslog_target_parse(&links->syslog, options->syslog) : 0;
    if (err)
        return err;
    if (links->syslog.transport == SYSLOG_LOCAL && access(links->syslog.host, F_OK) < 0)
        log_warning("no syslog daemon is listening at %s", links->syslog.host);
    struct helper_options helper = {links->syslog, options->spool, options->metrics,
                                    options->lossless, supervised};
    return helper_new(&links->helper, &helper);
}

void output_links_close(struct output_links *links)
{
    helper_free(&links->helper);
    free(take_ptr(links->syslog.host));
}
