/*
 * Tells printable ciphertext from regular expressions and minified code, which the model of
 * ordinary text rates as random too.
 */
#pragma once

#include "protocols/content/classify/model.h"

/* The weight of the evidence that characters were drawn at random, as those of base85 are. */
int weigh_as_uniform(struct byte_view text);
/* Whether XOR with one byte turns it into ordinary text, or into one long word. */
bool is_xored_text(struct byte_view text);
/* Whether XOR with one byte turns a part of its start into a long, random word. */
bool is_xored_word(struct byte_view text);
