/* Phrases that several outputs share. They append raw text, for the output to escape. */
#pragma once

#include "base/buffer.h"
#include "engine/alert.h"

/* "1 alert", "2 alerts". */
void wording_count(struct buffer *out, uint64_t count, const char *one, const char *many);
/* "~/.aws/credentials" or "environment variable NAME". home may be NULL. */
void wording_origin(struct buffer *out, const char *origin, const char *home);
/* "curl (4103)", "pipe" or "file /tmp/x". */
void wording_hop(struct buffer *out, const struct hop *hop, const char *home);
/* "2 alerts (1 critical, 1 low); watched 3 processes and 2 credentials". */
void wording_summary(struct buffer *out, const struct summary *summary);

uint64_t summary_alert_count(const struct summary *summary);
/* "container web (shop/web:3) of pod prod/web-0". Adds nothing for a container with no name. */
void wording_container(struct buffer *out, const struct container *container);
