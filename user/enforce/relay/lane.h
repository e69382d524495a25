/*
 * A lane masks the secrets in one of the command's output streams. It reads from the source, which
 * is a pipe or pseudo-terminal that the command writes to, and sends the masked bytes into the
 * feed, a socket. A thread (pump.h) copies them from there to credtrace's own stream.
 *
 * A lane reads more only when it has passed on what it has, so a slow reader slows the command
 * down.
 */
#pragma once

#include <poll.h>

#include "secrets/mask.h"
#include "secrets/vault.h"
#include "sensor/sensor.h"

struct lane {
    int source; /* or -1 once it has ended; neither this nor the feed blocks */
    int feed;   /* or -1 once the pump is done */
    struct masker *masker;
    struct buffer taken; /* not yet masked */
    uint64_t taken_at;   /* CLOCK_BOOTTIME */
    bool kept_back;      /* the masker holds what could be the start of a secret */
    struct buffer ready; /* masked */
    struct mask_damage damage;
    bool ending;
    size_t allowance; /* after lane_end(): how many more bytes are read */
};

/* The caller has set lane->source. Without a vault, the lane discards all that it reads. */
int lane_start(struct lane *lane, const struct vault *vault, int destination);
void lane_free(struct lane *lane);

/* Fills in what to wait for. Returns for how many milliseconds at most. */
int lane_plan_wait(const struct lane *lane, struct pollfd *wait);
/* Reads from the source. With plain_newlines, the CR LF that a terminal made becomes LF again. */
void lane_take(struct lane *lane, bool plain_newlines);
/*
 * Masks and passes on the bytes that were read before caught_up, the CLOCK_BOOTTIME up to which the
 * analyser has handled events. Later bytes wait, because the command may have printed a secret that
 * the analyser is yet to learn.
 */
void lane_pass(struct lane *lane, uint64_t caught_up);
/* Whether all that the command has written so far has reached the reader. */
bool lane_is_drained(const struct lane *lane);
/* Call it when the command has ended. The lane reads what is waiting, and no more. */
void lane_end(struct lane *lane);
