/*
 * What the supervisor tells its analyser, as the types of messages on the worker's socket. The
 * analyser answers some with a message of the same type. Its own requests are services, and have
 * another socket: see privsep/service.h.
 */
#pragma once

#include "pipeline/common/findings.h"

#define ANALYSER_NAME "credtrace-scan"

enum order {
    /* Never sent. Its answer comes once the analyser is confined and has learned what it can. */
    ORDER_SET_UP,
    /* The sensor is attached. Answered once a monitor has surveyed the processes that are there. */
    ORDER_BEGIN,

    ORDER_COMMAND_STARTED,
    ORDER_COMMAND_ENDED,
    ORDER_DRAIN_OUTPUT, /* answered once the command's output so far has reached its reader */
    ORDER_END_OUTPUT,   /* answered once the last of it has */

    ORDER_LOG,    /* numbers[0]: the level. data: the line */
    ORDER_GAP,    /* data: the cause and the detail, as strings */
    ORDER_REOPEN, /* --json and --log, after rotation */
    ORDER_RELOAD, /* data: the text of each rule file, as strings. Answered */

    ORDER_FINISH, /* numbers[0]: the status for FACT_END. Answered once the verdict is written */
    ORDER_QUIT,   /* without a verdict, since the watch never began. Answered */

    /* Never sent. Its answer comes when `credtrace stop` asks, and has the fd of that connection.
     */
    ORDER_AWAIT_STOP,
    ORDERS,
};

/* Memory that the analyser writes and the supervisor reads. It outlives an analyser. */
struct analyser_progress {
    struct findings findings;
    _Atomic uint64_t rounds; /* how often it has read from the sensor */
};
