/*
 * Makes the sandbox's view. Each text has its secrets replaced by their decoys, and the result is
 * searched again. A text that still holds a secret is withheld whole.
 */
#pragma once

#include "broker/decoy/holdings.h"

/* Sets the cause in each text that it withholds. Logs an error if an argument cannot be shown. */
int show_decoys(struct holdings *holdings, struct sandbox_view *view);
