/*
 * Finds the origin of a secret that credtrace first sees as it leaves. For that it remembers the
 * files and pipes that watched programs have lately read.
 */
#pragma once

#include "observe/credentials/credentials.h"

struct origins;

struct origins *origins_new(struct sensor *sensor);
void origins_free(struct origins **origins);

void origins_note_command(struct origins *origins, const struct actor *actor,
                          const struct exec_fact *exec);
/* The actor has read from a file, a pipe or a socket. executable may be NULL. */
void origins_note_input(struct origins *origins, const struct actor *actor, const char *executable,
                        const struct event *input);
/* The kernel sends a file for the actor. */
void origins_note_copy(struct origins *origins, const struct actor *actor,
                       const struct event *copy);

/* Learns the secret, with the file or pipe that it is found in as its origin. */
void origins_learn(struct origins *origins, const struct actor *actor,
                   const struct finding *finding, struct fingerprints *learned);
/*
 * Learns the secrets in a command's NUL-separated arguments. A token that is also in a recent file,
 * as after "$(cat FILE)", has that file as its origin.
 */
void origins_learn_arguments(struct origins *origins, const struct actor *actor, const char *args,
                             size_t len);
