/* The source process, as the supervisor sees it. Errors are logged. */
#pragma once

#include "broker/source/messages.h"
#include "privsep/ipc.h"

struct source_settings {
    const struct strings *environment;
    bool with_environment; /* the credentials in it are sources too */
    bool changes_user;     /* to the one that the next four describe */
    uid_t uid;
    gid_t gid;
    const gid_t *groups;
    size_t group_count;
};

/* link becomes the proxy's end of their link. dialer is as dialer_gather_settings() makes it. */
int source_process_start(struct worker *worker, const struct source_settings *settings,
                         const struct buffer *dialer, int *link);
/* Sends the text of each rule file. The worker's socket is readable once the answer has come. */
void source_process_send_rules(const struct worker *worker, const struct strings *files);
/* Waits for that answer, and appends the catalogue. */
int source_process_await_catalogue(const struct worker *worker, struct buffer *catalogue);

/* For main(): if this process is the source process, does its work, and exits. */
void source_serve_if_asked(void);
