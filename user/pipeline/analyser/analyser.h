/*
 * The analyser is the process that holds secrets. It reads the sensor's events, judges them, and
 * writes the outputs. It has no capability and no network, and can open no file.
 */
#pragma once

#include "pipeline/common/orders.h"
#include "pipeline/common/setup.h"

struct analyser_start {
    struct watch_setup *setup;
    struct analyser_progress *progress;
    int orders; /* the sockets to the supervisor */
    int services;
    bool resumes; /* an earlier analyser has died */
};

/* Turns a fresh fork of the supervisor into the analyser. It gives up privilege before all else. */
_Noreturn void analyser_main(const struct analyser_start *start);
