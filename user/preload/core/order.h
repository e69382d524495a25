/*
 * Keeps the command's output in order. What a static program wrote may still be in its relay when
 * the shell prints the next line, so writers wait for the relays of programs that have ended.
 */
#pragma once

#include "preload/protocol.h"

/* Whether it is the standard output or error of `run`, or the terminal. */
bool is_output(const struct descriptor *descriptor);

/* Records in the control block that a program has a relay. Returns NULL if there is no room. */
s32 *relay_claim(s32 pid);
void relay_release(s32 *slot, s32 pid);
void await_relays(void);
