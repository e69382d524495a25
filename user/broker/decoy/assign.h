/* Gives each held secret its decoy, decides where it is attached, and tells the vault and proxy. */
#pragma once

#include "broker/decoy/holdings.h"

/* Call it once the passed secrets are marked. */
void assign_decoys(struct holdings *holdings);
/* The broker logs in at the caller's proxy itself, although no rule allows that host. */
bool is_proxy_login(const struct holdings *holdings, const struct held_secret *secret);
