/* --learn: writes the destinations, homes and grants that a watch needed as a rule file. */
#pragma once

#include "engine/engine.h"
#include "learn/grant_proposals.h"
#include "observe/observer.h"

struct learner;

/*
 * Opens the file now, before watched code could put something else in its place. With a NULL path
 * it yields no learner, which every function here accepts.
 */
int learner_new(struct learner **out, const char *path);
void learner_free(struct learner **learner);
/* Call it in the supervisor, which holds the file open and writes the analyser's text to it. */
void learner_offer_service(struct learner *learner);

/* Call it before the engine is fed the fact. */
void learner_add_fact(struct learner *learner, const struct engine *engine,
                      const struct fact *fact);
void learner_add_alert(struct learner *learner, const struct alert *alert);
/* Under --broker. Grants name a file by these folders, so that they serve in any checkout. */
void learner_set_folders(struct learner *learner, const char *home, const char *start);
void learner_add_use(struct learner *learner, const struct request_use *use);
/* Writes the file, and logs what it proposes and leaves out. In a replay, observer is NULL. */
int learner_write(struct learner *learner, const struct observer *observer);
