#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static log_sink *current_sink;
static void *sink_context;
static bool show_debug;

void log_set_sink(log_sink *sink, void *context)
{
    current_sink = sink;
    sink_context = context;
}

void log_set_verbose(bool verbose)
{
    show_debug = verbose;
}

bool log_is_verbose(void)
{
    return show_debug;
}

void log_pass_on(enum log_level level, const char *line)
{
    if (current_sink)
        current_sink(level, line, sink_context);
    else
        fputs(line, stderr);
}

void log_line(enum log_level level, int cause, const char *format, ...)
{
    if (level == LOG_LEVEL_DEBUG && !show_debug)
        return;

    int saved = errno;
    char message[4096];
    va_list args;
    va_start(args, format);
    int len = vsnprintf(message, sizeof(message), format, args);
    va_end(args);

    struct buffer line = {0};
    buffer_add_text(&line, level == LOG_LEVEL_WARNING ? "credtrace: warning: " : "credtrace: ");
    text_escape_terminal(&line, message);
    if (len >= (int)sizeof(message))
        buffer_add_text(&line, "…");
    if (cause)
        buffer_format(&line, ": %s", strerror(cause));
    buffer_add_char(&line, '\n');

    log_pass_on(level, line.data);
    buffer_free(&line);
    errno = saved;
}
