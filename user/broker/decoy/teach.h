/* Makes the observer know the tokens that the proxy reports. */
#pragma once

#include "broker/common/keyring.h"
#include "observe/observer.h"

/* Reads a RECORD_ISSUED. Returns NULL, with a warning, if it is malformed. */
struct brokered *issued_parse(struct slice record);
void teach_token(struct observer *observer, const struct rules *rules, uint64_t lease,
                 const char *token, const struct credential_fact *fact);
void teach_issued(struct observer *observer, const struct rules *rules,
                  const struct brokered *issued);
