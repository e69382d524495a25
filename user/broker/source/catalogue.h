/*
 * The sources that are in force, and a description of each for the proxy. That description is a
 * JSON list of these objects, and holds no secret:
 *
 *   variable      that a sandbox gets a decoy in
 *   source        the variable that its source is asked for by
 *   kind
 *   sample        a value of the credential's shape, to make decoys of
 *   session       true if it is the session token that comes with the source's key
 *   id_variable   these two are for a key that has an id
 *   id_sample
 */
#pragma once

#include "broker/source/issuer.h"

struct source_catalogue;

/* catalogue is NULL after a problem, and the text is then a sentence. Otherwise it is the JSON. */
typedef void catalogue_handler(struct source_catalogue *catalogue, const char *text, void *context);

/*
 * Takes the rules over, and tries each source that is not as in the previous catalogue, which may
 * be NULL. With with_environment, each credential in this process's variables is a source too.
 */
void catalogue_build(struct broker_session *session, struct rules *rules, bool with_environment,
                     const struct source_catalogue *previous, catalogue_handler *handler,
                     void *context);
void source_catalogue_free(struct source_catalogue **catalogue);

/* The handler is called exactly once. */
void catalogue_fetch(struct source_catalogue *catalogue, const char *variable, const char *sandbox,
                     const struct strings *grant_names, source_handler *handler, void *context);
