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

/* The way from one of the command's streams to the same stream of credtrace's. */
struct relay_route {
    struct lane lane;
    int entrance; /* the end of the pipe or pseudo-terminal that the command writes to */
    int destination;
    bool is_terminal;
    bool ended; /* the supervisor has been told to close its copy of the source */
};

struct relay {
    struct relay_route routes[RELAY_LANES];
    size_t count;
    bool shared;          /* both streams lead to one file, and keep their order on one route */
    bool interactive;     /* the streams are the user's terminal, so keys are relayed too */
    bool passes_keys;     /* relay_start_keys() has begun to relay keys */
    bool withholds;       /* it was started without a vault */
    struct termios modes; /* of the user's terminal, to restore */
};

/*
 * The supervisor makes the streams. They belong to owner, the command's user, so that the command
 * can open /dev/stdout by name.
 */
int relay_open(struct relay *relay, uid_t owner);
void relay_list_descriptors(const struct relay *relay, fd_list *fds);
/* Puts the streams in place. Call it in the command's process, between fork and exec. */
int relay_enter(const struct relay *relay);
/*
 * In the supervisor: restore the modes of the user's terminal while the job is stopped, and make it
 * raw again afterwards.
 */
void relay_suspend(const struct relay *relay);
void relay_resume(const struct relay *relay);
void relay_resize(const struct relay *relay);

/*
 * The descriptor from which to read the terminal modes that the command has set. This function and
 * the next two serve both the supervisor and the analyser.
 */
int relay_screen(const struct relay *relay);
/* Leaves the command as the only writer, so that its streams end when it closes them. */
void relay_close_entrances(struct relay *relay);
void relay_free(struct relay *relay);

/* The analyser calls the functions from here on. Without a vault, all output is withheld. */
int relay_start(struct relay *relay, const struct vault *vault);
int relay_start_keys(struct relay *relay);

/* These call the function of the same name in lane.h for every lane. */
int relay_plan_wait(const struct relay *relay, struct pollfd waits[RELAY_LANES]);
void relay_take(struct relay *relay);
void relay_pass(struct relay *relay, uint64_t caught_up);
void relay_end(struct relay *relay);
/* Whether every byte that was read from the command has been passed on to a pump. */
bool relay_is_idle(const struct relay *relay);
bool relay_is_drained(const struct relay *relay);
/* Fails, and says why, if masking has spoiled an output. */
int relay_check(const struct relay *relay);
/* Whether each stream has ended, and its reader has received everything or has gone. */
bool relay_is_done(const struct relay *relay);
