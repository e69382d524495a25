/* The summary of a CI job, as GitHub-flavoured Markdown. */
#pragma once

#include "base/buffer.h"
#include "engine/alert.h"

/* The alerts so far, up to a limit for each severity. A zeroed struct is empty. */
struct markdown {
    struct buffer rows[SEVERITIES];
    size_t counts[SEVERITIES];
    struct strings rotations;
};

void markdown_add_alert(struct markdown *markdown, const struct alert *alert);
void markdown_write(const struct markdown *markdown, const struct summary *summary,
                    struct buffer *out);
void markdown_free(struct markdown *markdown);
