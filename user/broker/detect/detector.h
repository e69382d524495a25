/*
 * The analyser's side of the tap. It gives the proxy's plaintext to the observer, asks the engine
 * whether it leaks, and answers with a verdict.
 */
#pragma once

#include "broker/common/link.h"
#include "engine/engine.h"
#include "observe/observer.h"

struct tap_detector;

/* Call it before observer_new(), which takes the egress control. */
struct tap_detector *tap_detector_new(struct broker_link *link, const struct engine *engine);
void tap_detector_free(struct tap_detector **detector);
const struct egress_control *tap_detector_egress_control(const struct tap_detector *detector);
/* Begins to handle the link's records. The observer's sandbox must be a brokered one. */
void tap_detector_start(struct tap_detector *detector, struct observer *observer);

/* Reports the denials that waited for the sensor. Call it after each batch of events. */
void tap_detector_catch_up(struct tap_detector *detector, bool is_last);

/*
 * Has the proxy break off every exchange and refuse all later ones, and waits until it has. Returns
 * how many it broke off, or -ETIMEDOUT.
 */
int tap_detector_revoke(struct tap_detector *detector);
