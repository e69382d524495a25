/*
 * The inspector is the process that reads executables and libraries. It has neither privilege nor
 * secrets, and sees only the files that it is handed. This is how the supervisor uses it.
 */
#pragma once

#include "inspect/binary.h"

#define INSPECTOR_NAME "credtrace-elf"

struct inspector;

/* sites is NULL if the file could not be inspected. The fd is closed afterwards. */
typedef void hooks_handler(int fd, const struct hook_sites *sites, void *context);
/* Called when the inspector's process has ended unexpectedly, with a description of how. */
typedef void death_handler(const char *how, void *context);

/* Starts the process, and does not wait for it. Errors are logged. */
int inspector_new(struct inspector **out, death_handler *on_death, void *context);
/* Waits until the process has confined itself. Errors are logged. */
int inspector_await_start(struct inspector *inspector);
/* Gives up on every queued file. */
void inspector_abandon(struct inspector *inspector);
void inspector_free(struct inspector **inspector);

/* Takes the fd over, and queues the file. Each handler is called once, in order. */
void inspector_find_hooks(struct inspector *inspector, int fd, hooks_handler *handler,
                          void *context);
/*
 * Takes the fd over, and waits for what binary_preload_obstacle() says: a string to free, which is
 * empty if there is no obstacle. Returns NULL if the file could not be inspected.
 */
char *inspector_find_obstacle(struct inspector *inspector, int fd);

/*
 * A descriptor that is readable when inspector_work() has work, or -1. Call inspector_work() at
 * least once a second in any case, since it also checks the timeout.
 */
int inspector_fd(const struct inspector *inspector);
/* Takes an answer if there is one, and starts the process again if it has died. */
void inspector_work(struct inspector *inspector);
/* Waits until every queued file has been handled. */
void inspector_wait(struct inspector *inspector);

/* For main(): does not return if this process is an inspector. */
void inspector_serve_if_asked(void);
