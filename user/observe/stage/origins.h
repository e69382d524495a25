/* Where a secret came from that credtrace first saw as it left. */
#pragma once

#include "observe/stage/process.h"

void origins_init(struct observer *observer);
void origins_note_command(const struct actor *actor, const struct exec_fact *exec);
/* A process has read from a file, a pipe or a socket. */
void origins_note_input(const struct actor *actor, const struct process *process,
                        const struct event *input);
/* The kernel sends a file for a process. */
void origins_note_copy(const struct actor *actor, const struct event *copy);

/* Learns the secret, with the file or stream that it is found in as its origin. */
void origins_learn(const struct actor *actor, const struct finding *finding,
                   struct fingerprints *learned);
/* Learns those tokens in a command's arguments that are from a file, as "$(cat FILE)" gives. */
void origins_learn_arguments(const struct actor *actor, const char *args, size_t len);
