/*
 * Judges a message in which a secret's value was not seen, by whether it could hide the secret.
 * Each secret is judged separately, by the table in message.c, which docs/detection.md repeats.
 */
#pragma once

#include "base/buffer.h"
#include "engine/exits/send_judgement.h"

enum sender {
    SENDER_MARKED,
    SENDER_HOLDER, /* the secret is in its environment, or it read it as an expected reader */
};

enum message_result {
    JUDGED_NOTHING,
    JUDGED_INCONCLUSIVE,
    JUDGED_ALERT,
};

enum message_result message_judge(const struct send_judgement *judgement, enum sender sender,
                                  const struct credential *credential, bool is_home);
/*
 * The field "content" in rules: "value", "plain", "opaque" or "unread". NULL if the send has none.
 */
const char *message_content(const struct send_judgement *judgement);
/* Keeps the verdict from being clean. The reason is "CAUSE: PROGRAM to HOST, CIRCUMSTANCE". */
void message_add_blind_spot(const struct send_judgement *judgement, const char *cause,
                            const char *circumstance);
/* Like message_add_blind_spot(), for a message that the table finds inconclusive. */
void message_add_inconclusive(const struct send_judgement *judgement);
/* Appends "PROGRAM to HOST". */
void message_describe(struct buffer *out, const struct send_judgement *judgement);
