/* credtrace's own words. Messages may quote untrusted text: they are escaped for a terminal. */
#pragma once

#include <errno.h>

#include "base/memory.h"

/* The exit status when credtrace itself fails. */
#define EXIT_TROUBLE 125

enum log_level {
    LOG_LEVEL_DEBUG, /* shown with --verbose */
    LOG_LEVEL_NOTE,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
};

/* Receives each finished line, newline included. The default writes it to stderr. */
typedef void log_sink(enum log_level level, const char *line, void *context);

void log_set_sink(log_sink *sink, void *context);
void log_set_verbose(bool verbose);
bool log_is_verbose(void);

/* A nonzero cause is an errno, whose description ends the line. */
void log_line(enum log_level level, int cause, const char *format, ...) _printf_(3, 4);

/* Hands the sink a finished line that was made elsewhere. */
void log_pass_on(enum log_level level, const char *line);

static inline int negative_errno(int err)
{
    if (err < 0)
        return err;
    return err > 0 ? -err : -EIO;
}

#define log_debug(...) log_line(LOG_LEVEL_DEBUG, 0, __VA_ARGS__)
#define log_note(...) log_line(LOG_LEVEL_NOTE, 0, __VA_ARGS__)
#define log_warning(...) log_line(LOG_LEVEL_WARNING, 0, __VA_ARGS__)

/* Both log an error and yield -err, for err of either sign. log_errno() also describes it. */
#define log_error(err, ...) (log_line(LOG_LEVEL_ERROR, 0, __VA_ARGS__), negative_errno(err))
#define log_errno(err, ...)                              \
    ({                                                   \
        int cause_ = negative_errno(err);                \
        log_line(LOG_LEVEL_ERROR, -cause_, __VA_ARGS__); \
        cause_;                                          \
    })
