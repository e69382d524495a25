/*
 * The form in which a secret is kept, so that a match can be compared with it. A key that is kept
 * in base64 is not disguised by being sent so. JSON that is sent just as it is kept is no login,
 * although its password stands in a field named "password".
 */
#pragma once

#include "secrets/discover.h"
#include "secrets/matcher.h"

/* How many characters stand before and after a secret, and their hash. */
struct surroundings {
    size_t before, after;
    uint64_t hash;
};

/* It holds none of the text. A zeroed one is a secret that is kept plain and alone. */
struct kept_form {
    bool in_base64;
    struct surroundings around;
};

void kept_form_note(struct kept_form *form, const struct finding *finding);
/* Whether the match is in the encoding that its secret is kept in. */
bool is_encoded_as_kept(const struct value_match *match);
/* Whether the value or the file that holds its secret stands around the match in the data. */
bool is_whole_as_kept(const struct value_match *match, const char *data, size_t len);
