/*
 * Builds one self-contained HTML page about a watch. However long the trace is, the page keeps a
 * bounded part of it, the most important first, and says how much it left out.
 */
#pragma once

#include "base/buffer.h"
#include "engine/alert.h"

struct report;

/* The title names the trace. */
struct report *report_new(const char *title);
/* Handlers for a replay, whose context is the report. A fact comes before its alerts. */
void report_fact(const struct fact *fact, void *context);
void report_alert(const struct alert *alert, void *context);
void report_summary(const struct summary *summary, void *context);
void report_write(const struct report *report, struct buffer *html);
void report_free(struct report **report);
