/*
 * Every string of a fact that watched code could choose passes through here. What comes out is
 * valid UTF-8, holds no secret, and lasts until the event has been handled. NULL stays NULL.
 */
#pragma once

#include "secrets/stage/hide.h"

#define REDACTED "<redacted>"

void redaction_init(struct stage *stage);
/* A home must stay recognisable, however random its name looks. */
void redaction_spare_home(struct stage *stage, const char *home);

/* A path, host or label, which rules must still recognise: only known values are taken out. */
const char *safe_name(struct stage *stage, const char *text);
/* An argument or a URL's path: whatever looks like a secret, or like one in disguise, goes too. */
const char *safe_text(struct stage *stage, const char *text);
/* The same, for text of which some is hidden already. Appends it to out, and frees its flags. */
void redact_further(struct stage *stage, struct redaction *redaction, struct buffer *out);
/* Whether a host name's label is long and no word, as a secret in disguise would be. */
bool could_be_data(const char *label, size_t len);
/* A host name in lower case, with known values taken out even where they span its labels. */
const char *safe_host(struct stage *stage, const char *text, size_t len);
