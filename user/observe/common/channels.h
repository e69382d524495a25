/* Turns the ids and addresses of events into those of facts. */
#pragma once

#include <string.h>

#include "base/address.h"
#include "events.h"
#include "name_filter.h"

/* How facts name a file or a pipe. It is never 0. */
static inline uint64_t channel_number(const struct channel_id *id)
{
    return mix(mix(0, id->inode), (uint64_t)id->device << 32 | id->generation) ?: 1;
}

/* How facts name the receiving end of a socket. */
static inline uint64_t inbox_number(uint64_t inbox)
{
    return channel_number(&(struct channel_id){.inode = inbox});
}

static inline struct address address_of(const struct endpoint *endpoint)
{
    struct address address;
    memcpy(address.bytes, endpoint->address, sizeof(address.bytes));
    return address;
}
