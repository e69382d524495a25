/* Turns a pending alert into the struct alert that outputs get, within its sandbox's rate limit. */
#pragma once

#include "engine/incidents/incident.h"

void emit_alert(struct incident *incident, const struct pending_alert *pending);
