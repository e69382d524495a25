#include "observe/names/metadata_addresses.h"

/* The sensor watches single addresses, so a network must be as small as this. */
#define HOST_BITS_MAX 4

void metadata_watch_addresses(const struct observer_shared *shared)
{
    array_each(pattern, rules_group(shared->rules, "metadata")) {
        unsigned host_bits = 128 - pattern->bits;
        if (pattern->name || host_bits > HOST_BITS_MAX)
            continue;
        struct address address = pattern->network;
        for (unsigned host = 0; host < 1U << host_bits; host++) {
            address.bytes[15] = (pattern->network.bytes[15] >> host_bits << host_bits) | host;
            shared->sensor->interest->watch_replies(shared->sensor, &address, pattern->port);
        }
    }
}

void metadata_follow_name(const struct observer_shared *shared, const char *name,
                          const struct address *address)
{
    array_each(pattern, rules_group(shared->rules, "metadata")) {
        struct hosts one = {.items = pattern, .count = 1};
        if (pattern->name && hosts_match(&one, name, NULL, pattern->port))
            shared->sensor->interest->watch_replies(shared->sensor, address, pattern->port);
    }
}
