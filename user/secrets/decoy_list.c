#include "secrets/decoy_list.h"

#include <inttypes.h>

#include "secrets/vault.h"

void decoy_list_add(struct buffer *list, struct slice decoy)
{
    static const uint8_t no_key[FINGERPRINT_KEY_SIZE];
    buffer_format(list, "%016" PRIx64 "\n", fingerprint_of(no_key, decoy.data, decoy.len));
}

bool decoy_list_has(const struct buffer *list, struct slice value)
{
    if (!list->len)
        return false;
    _cleanup_(buffer_free) struct buffer line = {0};
    decoy_list_add(&line, value);
    return strstr(list->data, line.data);
}
