#include "observe/common/fact_sink.h"

#include "base/array.h"

struct fact_sink {
    fact_handler *handler;
    void *context;
    struct strings text;
};

struct fact_sink *fact_sink_new(fact_handler *handler, void *context)
{
    struct fact_sink *sink = xalloc(sizeof(*sink));
    *sink = (struct fact_sink){.handler = handler, .context = context};
    return sink;
}

void fact_sink_free(struct fact_sink **sink)
{
    if (*sink)
        strings_free(&(*sink)->text);
    free_pointer(sink);
}

void fact_sink_put(const struct fact_sink *sink, const struct fact *fact)
{
    sink->handler(fact, sink->context);
}

const char *fact_sink_keep_text(struct fact_sink *sink, char *text)
{
    return *array_push(&sink->text) = text;
}

void fact_sink_drop_text(struct fact_sink *sink)
{
    while (sink->text.count)
        free(sink->text.items[--sink->text.count]);
}
