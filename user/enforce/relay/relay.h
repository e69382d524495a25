/*
 * Stands between an enforced command and its standard output and error, and masks known secrets.
 * A terminal stays a terminal. A zeroed relay leaves the streams alone, and its calls do nothing.
 *
 * The supervisor makes the streams, and the analyser moves the bytes, since they may hold secrets.
 */
#pragma once

#include <termios.h>

#include "enforce/relay/lane.h"
#include "privsep/confine.h"

#define RELAY_LANES 2

struct relay_route {
    struct lane lane;
    int entrance; /* the command's end: of a pipe, or a pseudo-terminal */
    int destination;
    bool is_terminal;
    bool ended; /* the supervisor has been told to close its copy of the source */
};

struct relay {
    struct relay_route routes[RELAY_LANES];
    size_t count;
    bool shared;          /* both streams lead to one file, and keep their order on one route */
    bool interactive;     /* that is a controlling terminal, which gets the user's keys */
    bool passes_keys;     /* the command has started */
    struct termios modes; /* of the user's terminal, to restore */
};

/* In the supervisor. owner is the command's user, who may open /dev/stdout anew. */
int relay_open(struct relay *relay, uid_t owner);
void relay_list_descriptors(const struct relay *relay, fd_list *fds);
/* In the command's process, between fork and exec. */
int relay_enter(const struct relay *relay);
/* Give the user's terminal back while the job is stopped, and take it again. */
void relay_suspend(const struct relay *relay);
void relay_resume(const struct relay *relay);
void relay_resize(const struct relay *relay);

/* In both: the descriptor that tells which modes the command has set on its terminal. */
int relay_screen(const struct relay *relay);
/* Leaves the command as the only writer, so that its streams end when it closes them. */
void relay_close_entrances(struct relay *relay);
void relay_free(struct relay *relay);

/* The rest is for the analyser. Without a vault, all output is withheld. */
int relay_start(struct relay *relay, const struct vault *vault);
int relay_start_keys(struct relay *relay);

/* Each does for every lane what lane.h says. */
int relay_plan_wait(const struct relay *relay, struct pollfd waits[RELAY_LANES]);
void relay_take(struct relay *relay);
void relay_pass(struct relay *relay, uint64_t caught_up);
void relay_end(struct relay *relay);
/* Whether all that was taken has been passed on. */
bool relay_is_idle(const struct relay *relay);
bool relay_is_drained(const struct relay *relay);
/* Fails, and says why, if masking has spoiled an output. */
int relay_check(const struct relay *relay);
/* Whether the readers have everything, or have gone. */
bool relay_is_done(const struct relay *relay);
