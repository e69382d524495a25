/* What a message holds beside plain text: compressed data to search, blobs, and unread bytes. */
#pragma once

#include "observe/connections/pending_send.h"

/* The inputs of the process that writes, or NULL. */
struct inputs *pending_send_inputs(const struct pending_send *pending);
/* The sandbox's budget for unpacking, brought up to date. */
struct content_budget *pending_send_budget(struct pending_send *pending);

void pending_send_add_blob(struct pending_send *pending, const struct blob *blob);
void pending_send_add_unread(struct pending_send *pending, const char *cause);
/* What ssh and its like have read since their last write is taken to leave with this one. */
void pending_send_add_encrypted_input(struct pending_send *pending);

/* Searches what a short text unpacks to, and adds its blobs. */
void pending_send_read_text(struct pending_send *pending, const char *text, size_t len);
/* The same for the next bytes of a connection that is not HTTP. Also searches them as they are. */
void pending_send_read_raw(struct pending_send *pending, const struct http_part *bytes);
/* No more such bytes will come. */
void pending_send_end_raw(struct pending_send *pending);
