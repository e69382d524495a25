/*
 * A service is a function that needs privilege, and that the analyser has the supervisor run for
 * it. In a process that has no supervisor, such as `credtrace audit` or a test, it is a plain call.
 *
 * The services on offer are all that a subverted analyser could do with privilege. So each does one
 * narrow thing, checks its request, never waits for watched code, and reads no file's contents.
 */
#pragma once

#include "privsep/ipc.h"

/* Returns 0 or more, or -errno. The reply starts empty, and owns what is put in it. */
typedef int service(const struct ipc_message *request, struct ipc_message *reply, void *context);

/* In the supervisor, before it forks the analyser. */
void service_offer(service *serve, void *context);
void services_withdraw(void);
/* In the supervisor: handles one request. An error means that the analyser is gone or broken. */
int service_handle(int socket);

/* In the analyser: sends all later calls over this socket. */
void services_connect(int socket);
/* Returns what the service does. reply may be NULL. Any thread may call it. */
int service_call(service *serve, void *context, const struct ipc_message *request,
                 struct ipc_message *reply);
/* The same, but returns the reply's descriptor, or -errno. */
int service_call_for_fd(service *serve, void *context, const struct ipc_message *request);
/* The same, but returns the reply's data as a string to free, or NULL on failure. */
char *service_call_for_text(service *serve, void *context, const struct ipc_message *request);
/* Does not wait for the service to run. */
void service_post(service *serve, void *context, const struct ipc_message *request);

/* For a service's last statement: puts a descriptor in the reply, or passes on a -errno. */
int service_reply_fd(struct ipc_message *reply, int fd);
/* The same for a string, which it frees. NULL gives -ENOENT. */
int service_reply_text(struct ipc_message *reply, char *text);
