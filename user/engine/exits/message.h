/*
 * What a message says against its sender when a secret's value is not in it. Each secret is judged
 * apart, by the one table in message.c, which docs/detection.md repeats.
 */
#pragma once

#include "base/buffer.h"
#include "engine/exits/departure.h"

enum sender {
    SENDER_MARKED,
    SENDER_HOLDER, /* the secret is in its environment, or it read it as an expected reader */
};

enum judgement {
    JUDGED_NOTHING,
    JUDGED_INCONCLUSIVE,
    JUDGED_ALERT,
};

enum judgement message_judge(const struct departure *departure, enum sender sender,
                             const struct credential *credential, bool is_home);
/* The word that rules test: "value", "plain", "opaque" or "unread". NULL if the send has none. */
const char *message_content(const struct departure *departure);
/* Keeps the verdict from being clean. The reason is "CAUSE: PROGRAM to HOST, CIRCUMSTANCE". */
void message_doubt(const struct departure *departure, const char *cause, const char *circumstance);
/* The same for a message that the table finds inconclusive. */
void message_raise_doubt(const struct departure *departure);
/* Appends "PROGRAM to HOST". */
void message_describe(struct buffer *out, const struct departure *departure);
