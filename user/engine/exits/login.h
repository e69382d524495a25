/*
 * Judges whose key a request to a model provider logs in with. In a prompt to the user's own
 * account, only values are evidence. A prompt to someone else's account is a way out, even at an
 * allowed host.
 */
#pragma once

#include "engine/exits/send_judgement.h"

/* Sets judgement->login, and whether the destination is a model provider. */
void login_judge(struct send_judgement *judgement);
/* A value went to its home, which may have answered with a token that credtrace never sees. */
void login_note_use(const struct send_judgement *judgement, const struct leak *value);
/* Whether the request's key may be a token that its sender got for a secret with a home there. */
bool login_is_by_exchanged_token(const struct send_judgement *judgement);
/* The value of the field "login" in rules, or NULL. */
const char *login_name(enum login login);
