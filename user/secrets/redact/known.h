/* The search for known values, which goes down through escapes and encodings. */
#pragma once

#include "secrets/redact/internal.h"

struct known_search {
    const struct redactor *redactor;
    enum text_kind kind;
    unsigned escapes, encodings; /* how many of each were undone to get at the text */
};

/* known.c */
/* Searches the text, and the layers beneath it. */
void search_known_layer(struct known_search search, struct redaction *redaction);
/* Searches only the text itself. */
void hide_short_values(const struct known_search *search, struct redaction *redaction);

/* encodings.c */
void hide_encoded_values(struct known_search search, struct redaction *redaction);
