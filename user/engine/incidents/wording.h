/* Writes the sentences of an alert: its message, its proof and its advice. */
#pragma once

#include "engine/incidents/pending_alert.h"

/* These three return text to free. exit names the destination, or is NULL. */
char *format_alert_message(const struct alert *alert, const struct pending_alert *pending,
                           const char *exit);
char *format_alert_proof(const struct alert *alert, const struct pending_alert *pending);
char *format_alert_advice(const struct alert *alert, const struct pending_alert *pending);
