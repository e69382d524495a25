/* Templates for a token of each format in the catalogue, from its issuer's description. */
#pragma once

#include "facts/fact.h"
#include "support.h"

#define UUID "{h8}-{h4}-{h4}-{h4}-{h12}"

struct token_format {
    const char *kind, *home, *templates[10];
};

typedef LIST(struct token_format) token_format_list;

extern const token_format_list token_formats;

/* In a template, {a20} is 20 random characters of the alphabet 'a'. Returns a string to free. */
char *token_from_template(struct rng *rng, const char *template);
