/* Decides where a credential may be attached: at which destinations, and in which fields. */
#pragma once

#include "broker/exchange/exchange.h"

enum request_part {
    PART_HEADER,
    PART_QUERY,
    PART_BODY, /* a field of a form, or of the outermost JSON object */
    PART_PATH,
};

/* Whether the exchange goes to one of the credential's homes, or to the token service of one. */
bool places_has_destination(const struct exchange *exchange, const struct brokered *credential);
/* Whether the credential may travel to this home without TLS. */
bool places_allow_plain_http(const struct exchange *exchange, const struct brokered *credential);
/* Whether the credential authenticates in this field of the exchange's request. */
bool places_has_field(const struct exchange *exchange, const struct brokered *credential,
                      enum request_part part, const char *name);
