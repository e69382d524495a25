/*
 * Decides which containers belong to a job. An engine starts them, so they do not descend from the
 * job. The sensor reports every new container, and the job's requests to the engine say which are
 * its own. A request always precedes the container's events in the sensor's queue.
 */
#pragma once

#include "observe/containers/containers.h"

struct followed;

struct followed *followed_new(struct containers *containers);
void followed_free(struct followed **followed);

/* Whether the socket is an engine's, whose containers can be followed. followed may be NULL. */
bool followed_engine_is_at(const struct followed *followed, const struct rules *rules,
                           const char *socket);
/*
 * Takes a request to such an engine, and reports a gap if the engine will do something for it that
 * is not watched. Returns whether the request's data goes only to a container.
 */
bool followed_on_request(struct followed *followed, const struct actor *actor, const char *socket,
                         const char *method, const char *path);
/* The same for a part of that request, or of what follows it on its connection. */
void followed_on_part(const struct actor *actor, const char *data, size_t len);
void followed_on_exit(struct followed *followed, const struct actor *actor);

/* For an event with EVENT_BY_ENGINE: whether its container is the job's. */
bool followed_admits(struct followed *followed, const struct event *event);
/* Reports a gap if the job has used a container that was not watched, or leaves one running. */
void followed_finish(const struct followed *followed, const struct actor *actor);
