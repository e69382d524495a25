/* Asks the running `credtrace broker` processes about leases. Errors are logged. */
#pragma once

#include "base/json.h"

bool brokers_listen_in(const char *directory);
/* Asks the broker that listens in the directory. Of several, all must use the same store. */
int brokers_ask_one(const char *directory, const cJSON *request, cJSON **reply);
/* Ends a lease at every broker. Returns how many streams that closed, or -ESRCH without a word. */
int brokers_end_lease(const char *directory, const char *id);
