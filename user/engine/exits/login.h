/*
 * Requests to model providers. A prompt that goes to the user's own account is judged by values
 * alone. One that goes to another's account is a way out, even at an allowed host.
 */
#pragma once

#include "engine/exits/departure.h"

/* Sets the departure's login, and whether its destination is a model provider. */
void login_judge(struct departure *departure);
/* A value went to its home, which may have answered with a token that credtrace never sees. */
void login_note_use(const struct departure *departure, const struct leak *value);
/* The word that rules test, or NULL. */
const char *login_name(enum login login);
