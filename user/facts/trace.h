/*
 * Writes and reads traces: facts as gzip NDJSON after a versioned header. Like facts, they hold no
 * secret.
 */
#pragma once

#include "base/clock.h"
#include "facts/fact.h"

#define TRACE_FORMAT "credtrace-trace"
#define TRACE_VERSION 1
/* The longest line that is written or read. */
#define TRACE_LINE_MAX ((size_t)32 << 20)
/* Past its first TRACE_RATIO_FREE bytes, a trace may expand this many times. */
#define TRACE_RATIO_MAX 500
#define TRACE_RATIO_FREE ((size_t)16 << 20)

/* Is called with the number of records that were lost since the last report. */
typedef void drop_handler(const char *cause, uint64_t count, void *context);

struct trace_writer;

/*
 * Creates the file, for its owner alone. A thread compresses and writes, and flushes within
 * 100 ms. With lossless, adding waits for that thread; otherwise a full queue drops facts.
 */
int trace_writer_new(struct trace_writer **out, const char *path, bool lossless);
void trace_writer_add(struct trace_writer *writer, const struct fact *fact);
/* Adds whole lines, as fact_encode_line() gives them. */
void trace_writer_add_lines(struct trace_writer *writer, const char *lines, size_t len);
/*
 * Reports the facts that were dropped. Pass each report on as a FACT_GAP: the queue keeps room for
 * those, and a replay then knows that facts are missing.
 */
void trace_writer_report_losses(struct trace_writer *writer, drop_handler *handler, void *context);
/* Completes the file, waiting at most timeout nanoseconds, or NEVER. Errors are logged. */
int trace_writer_finish(struct trace_writer *writer, uint64_t timeout);
/* Like trace_writer_finish(), but waits for nothing and logs nothing. True once it is complete. */
bool trace_writer_try_finish(struct trace_writer *writer);
void trace_writer_free(struct trace_writer **writer);

struct trace_reader;

/* Opens a trace, compressed or not, and checks its header. "-" is standard input. */
int trace_reader_new(struct trace_reader **out, const char *path);
/*
 * Returns 1 and a fact that holds until the next call, 0 at the end, or -errno once the file, line
 * and cause are logged. The first fact is FACT_START and the last is FACT_END, always: a trace that
 * was cut short yields its whole records, a warning, a FACT_GAP ("trace_cut") and a FACT_END.
 */
int trace_reader_next(struct trace_reader *reader, const struct fact **fact);
/* How much of the trace has been read, from 0 to 1. It stays 0 if the size is unknown. */
double trace_reader_progress(const struct trace_reader *reader);
void trace_reader_free(struct trace_reader **reader);
