#include "secrets/discover/jwt.h"

#define LAST_SECOND 253402300799.0 /* of the year 9999 */

bool jwt_split(struct slice value, struct jwt *jwt)
{
    const char *start = slice_find(value, "eyJ");
    if (!start)
        return false;

    struct slice rest = slice_between(start, slice_end(value));
    slice_cut(&rest, '.'); /* the header */
    jwt->claims = slice_cut(&rest, '.');
    jwt->signature = rest;
    return slice_starts(jwt->claims, "e") && rest.len && !memchr(rest.data, '.', rest.len);
}

cJSON *jwt_decode(struct slice part)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    cJSON *json = NULL;
    if (slice_decode_base64(part, &text) && json_parse(&json, buffer_text(&text), text.len, NULL))
        return NULL;
    return json;
}

uint64_t jwt_time(const cJSON *claims, const char *name)
{
    const cJSON *claim = json_get(claims, name);
    if (!cJSON_IsNumber(claim) || claim->valuedouble < 0)
        return 0;
    return (uint64_t)MIN(claim->valuedouble, LAST_SECOND);
}
