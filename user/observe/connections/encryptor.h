/*
 * Searches the input of a program that encrypts by design, such as ssh, since its output cannot be
 * read. A plain value in that input marks the program, as it would any reader. A compressed one, as
 * in a git pack, is found only here, and is reported with the program's next write.
 */
#pragma once

#include "observe/connections/budgets.h"
#include "observe/sightings/sightings.h"

struct encryptor;

struct encryptor *encryptor_new(struct budgets *budgets, struct origins *origins,
                                const struct observed_sandbox *sandbox);
void encryptor_free(struct encryptor **encryptor);

void encryptor_add_input(struct encryptor *encryptor, const struct actor *actor,
                         const struct event *input);
/*
 * Moves what was found since the last call to the search of a write. Returns why some of the input
 * could not be read, or NULL.
 */
const char *encryptor_take_findings(struct encryptor *encryptor, struct sighting_search *write);
bool encryptor_has_findings(const struct encryptor *encryptor);
