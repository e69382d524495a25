/* `credtrace broker`, in the supervisor: serves leases until it is told to end. */
#pragma once

#include "pipeline/common/config.h"

/* NULL means that an option is not given. */
struct service_options {
    const char *listen;
    const char *url;
    const char *store;
    const char *tls_certificate;
    const char *tls_key;
};

/* Returns the exit status, or -errno once the error is logged. */
int service_serve(const struct watch_config *config, const struct service_options *options);
