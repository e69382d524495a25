/* Has the sensor report the replies of cloud metadata services, which hand out credentials. */
#pragma once

#include "observe/common/shared.h"

/* For the services that the rules give by address. */
void metadata_watch_addresses(const struct observer_shared *shared);
/* For those that the rules give by name: an answer has given a name this address. */
void metadata_follow_name(const struct observer_shared *shared, const char *name,
                          const struct address *address);
