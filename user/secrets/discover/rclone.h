/*
 * Reads and writes rclone's "obscured" passwords: AES-256-CTR under a key that is published in
 * rclone's source.
 */
#pragma once

#include "base/slice.h"

/* Appends the password. Returns false if the text is no obscured password. */
bool rclone_reveal(struct slice text, struct buffer *out);
/* Appends the obscured form of a password. */
void rclone_obscure(struct slice password, struct buffer *out);
