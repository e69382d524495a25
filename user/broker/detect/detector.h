/*
 * The analyser's side of the tap. It gives the proxy's plaintext to the observer, asks the engine
 * whether it leaks, and answers with a verdict.
 */
#pragma once

#include "broker/common/link.h"
#include "engine/engine.h"
#include "observe/observer.h"

struct detector;

/* Call it before observer_new(), which takes the egress control. */
struct detector *detector_new(struct broker_link *link, struct engine *engine,
                              const struct rules *rules);
void detector_free(struct detector **detector);
const struct egress_control *detector_egress_control(struct detector *detector);
/* Begins to handle the link's records. */
void detector_start(struct detector *detector, struct observer *observer);
