/*
 * The socket on which a running watch answers `stop` and `revoke`: DIRECTORY/ID.sock, for root
 * alone. A request is one JSON object, ended by shutdown(), and so is its reply.
 *
 *   {"ask": "describe", "sandbox": ID}  ->  {"job", "id", "sandbox": as live_sandboxes_describe()
 * gives it}
 *   {"ask": "stop"}                     ->  whatever the job passes to control_answer_stop()
 */
#pragma once

#include "base/array.h"
#include "base/json.h"

struct control {
    int fd;      /* readable when control_serve() has work */
    int stopper; /* the connection that asked for a stop, or -1 */
    char *path;
};

/* Makes the reply to "describe". sandbox is the id that was asked about, or NULL. */
typedef cJSON *control_describer(const char *sandbox, void *context);

/* Makes the listening socket, and removes those of watches that were killed. Logs nothing. */
int control_new(struct control **out, const char *directory, const char *id);
/* Whether a peer's name, as the kernel gives it, is that of some watch's control socket. */
bool control_is_bound_at(const char *directory, const char *name);
void control_free(struct control **control);
/* Serves one connection. With may_stop, a "stop" is left unanswered in control->stopper. */
void control_serve(struct control *control, bool may_stop, control_describer *describe,
                   void *context);
/* Answers a "stop". The supervisor calls it, with the connection that the analyser accepted. */
void control_answer_stop(struct control *control, int stopper, const cJSON *reply);

/* For clients. Lists the sockets in a directory; errors are logged. */
int control_list(const char *directory, struct strings *paths);
/*
 * Sends a request and reads its reply. Returns -ECONNREFUSED if the watch is gone. sandbox may be
 * NULL. Logs nothing.
 */
int control_ask(const char *path, const char *ask, const char *sandbox, cJSON **reply);
