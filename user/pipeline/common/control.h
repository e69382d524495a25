/*
 * The socket on which a running watch answers `stop`, `revoke` and `lease`: DIRECTORY/ID.sock, for
 * root and the watch's own user. A request is one JSON object, ended by shutdown(), and so is its
 * reply. broker/lease/records.h has the requests that only `credtrace broker` answers.
 *
 *   {"ask": "describe", "sandbox": ID}  ->  {"job", "id", "sandbox"}: see live_sandboxes.h
 *   {"ask": "revoke", "sandbox": ID}    ->  the same, with "closed" if a broker has cut it off
 *   {"ask": "stop"}                     ->  whatever the job passes to control_answer_stop()
 */
#pragma once

#include "base/array.h"
#include "base/json.h"

struct control {
    int fd;      /* readable when control_accept() has work */
    int stopper; /* the connection that asked for a stop, or -1 */
    char *path;  /* NULL if its name is abstract */
    uid_t owner;
};

/* Makes the listening socket, and removes those of watches that were killed. Logs nothing. */
int control_new(struct control **out, const char *directory, const char *id);
/*
 * For a broker whose user cannot write to the directory. The sandbox could remove a socket from any
 * folder of that user's, but an abstract name is in another network namespace than its own.
 */
int control_new_abstract(struct control **out, const char *id);
/* Whether a peer's name, as the kernel gives it, is that of some watch's control socket. */
bool control_is_bound_at(const char *directory, const char *name);
void control_free(struct control **control);
/* Takes one connection and reads its request. Returns the connection, to close, or -errno. */
int control_accept(struct control *control, cJSON **request);
int control_send(int connection, const cJSON *message);
/* Answers a "stop". The supervisor calls it, with the connection that the analyser accepted. */
void control_answer_stop(struct control *control, int stopper, const cJSON *reply);

/* For clients. Lists the sockets in a directory; errors are logged. */
int control_list(const char *directory, struct strings *paths);
/* Lists the abstract ones, each with an '@' first. Any user can make one, so root trusts none. */
void control_list_abstract(struct strings *paths);
/*
 * Sends a request and reads its reply. Returns -ECONNREFUSED if the watch is gone. sandbox may be
 * NULL. Logs nothing.
 */
int control_ask(const char *path, const char *ask, const char *sandbox, cJSON **reply);
/* The same for any request. It believes whoever listens, so the reply must not direct root. */
int control_ask_anyone(const char *path, const cJSON *request, cJSON **reply);
/* Makes a request, to which more may be added. */
cJSON *control_request_new(const char *ask, const char *sandbox);
