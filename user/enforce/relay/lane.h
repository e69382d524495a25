/*
 * One masked output: command -> source -> the masker -> feed -> a pump -> credtrace's own stream.
 * It takes more only when what it has is passed on, so a slow reader holds the command back.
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
    bool discarded; /* it had no vault, and there was output */
    bool ending;
    size_t allowance; /* once it is ending: how much more it takes */
};

/* The lane has its source already. Without a vault, it passes nothing on. */
int lane_start(struct lane *lane, const struct vault *vault, int destination);
void lane_free(struct lane *lane);

/* Fills in what to wait for. Returns for how many milliseconds at most. */
int lane_plan_wait(const struct lane *lane, struct pollfd *wait);
/* With plain_newlines, a terminal's CR LF becomes LF again. */
void lane_take(struct lane *lane, bool plain_newlines);
/*
 * Passes on what was taken before caught_up, the CLOCK_BOOTTIME up to which events are handled:
 * the command may have read a secret for the first time just before it printed it.
 */
void lane_pass(struct lane *lane, uint64_t caught_up);
/* Whether all that the command has written so far has reached the reader. */
bool lane_is_drained(const struct lane *lane);
/* The command has ended: takes what is waiting, and no more. */
void lane_end(struct lane *lane);
