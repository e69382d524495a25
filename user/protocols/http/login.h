/* Tells from a request's head how it logs in. */
#pragma once

#include "protocols/http/request.h"

/* As has_key in struct http_request. */
bool login_has_key(const struct rules *rules, const struct http_head *head);
/* Adds the key id of an AWS SigV4 signature to out, if the request has one. */
void login_find_signer(const struct http_head *head, struct buffer *out);
/* The "Credential=..., Signature=..." list in the value of a SigV4 Authorization, or no slice. */
struct slice login_sigv4_parameters(struct slice authorization);
