/* Credential files and code: which opens, reads and renames user space hears of. */
#pragma once

#include "lib/scratch.h"

int observe_open(struct hook_scratch *s, struct tracked_process *p);
int observe_rename(struct hook_scratch *s, struct tracked_process *p);

/*
 * Whether the event's channel, which is the file that the operation has read, is a credential file.
 */
bool is_credential_file(struct hook_scratch *s);

/*
 * Begins an event about the subject's file. Its text has the path that the process sees, the path
 * within the filesystem, and the user's string at passed_path unless that is 0.
 */
int begin_file_event(struct hook_scratch *s, enum event_type type, u64 passed_path);

/*
 * Sends an event that begin_file_event() has begun, and marks the process. The bytes that were read
 * go along, so that user space learns the secrets even if the file is gone a moment later.
 */
int report_read(struct hook_scratch *s, struct tracked_process *p);

/*
 * Asks user space to look for TLS and getenv() in the subject's file, once for each version of it.
 */
int inspect_code(struct hook_scratch *s, struct tracked_process *p);
