/* The ways to syslog and to scrapers of metrics. A supervisor makes them for its analyser. */
#pragma once

#include "output/helper.h"
#include "output/output.h"

struct output_links {
    struct syslog_target syslog;
    struct helper *helper; /* or NULL */
};

/* Starts the output helper if the options call for one. Close the links even if this fails. */
int output_links_open(struct output_links *links, const struct output_options *options,
                      bool supervised);
void output_links_close(struct output_links *links);
