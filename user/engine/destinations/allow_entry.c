#include "engine/destinations/allow_entry.h"

#include "base/text.h"
#include "engine/destinations/dns_query.h"

bool destination_opens_by_name(const struct destination *to, const struct rules *rules)
{
    const struct hosts *internal = rules_group(rules, "internal");
    const char *name = to->chosen ?: to->names[0];
    if (!name || address_is_loopback(&to->send->address))
        return false;
    if (to->send->brokered || !hosts_match(internal, NULL, &to->send->address, 0) ||
        !strchr(name, '.'))
        return true;
    /* The name may have been resolved under a search domain that is internal. */
    for (size_t i = 0; i < to->name_count; i++) {
        if (text_starts_with(to->names[i], name) && hosts_match(internal, to->names[i], NULL, 0))
            return true;
    }
    return false;
}

char *missing_allow_entry(const struct destination *blocked, const struct rules *rules,
                          const struct hosts *allowed)
{
    const struct send_fact *send = blocked->send;
    if (send->exit == EXIT_DNS)
        return xstrdup(query_name_to_allow(send));
    struct destination to = destination_peer(blocked);
    const char *name = destination_opens_by_name(&to, rules) ? destination_name(&to) : NULL;
    if (send->refusal || !(address_is_set(&send->address) || (send->brokered && name)) ||
        hosts_match(allowed, name, &send->address, send->port))
        return NULL;

    char address[ADDRESS_TEXT_MAX];
    struct buffer entry = {0};
    format_endpoint(&entry,
                    name && host_is_literal(name) ? name : address_format(&send->address, address),
                    send->exit == EXIT_RESPONSE ? 0 : send->port);
    return buffer_take(&entry);
}
