/*
 * Reads a file that the kernel sends by itself, as in sendfile(). Its bytes pass through no buffer
 * of the process, so no event has them.
 */
#pragma once

#include "observe/connections/pending_send.h"

/* For EVENT_COPY. */
void sendfile_read(struct pending_send *pending, const struct event *event);
