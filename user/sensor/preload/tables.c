/* The sizes of the collector's tables, and the report of what it has dropped. */
#include "sensor/preload/collector.h"

/* The library does not see close(), so most tables hold what is long dead until it is evicted. */
void collector_make_tables(struct collector *collector, size_t cap)
{
    collector->processes = table_named("preload_processes", table_new(MIN(1U << 15, cap), free));
    collector->credential_files = table_named("preload_files", table_new(MIN(1U << 16, cap), NULL));
    collector->marks = table_named("preload_marks", table_new(MIN(1U << 16, cap), free));
    collector->patterns = table_new(SIZE_MAX, NULL);
    collector->ended = table_new(MIN(1U << 12, cap), free);
    collector->sandbox_pids = table_new(MIN(1U << 15, cap), free);
    collector->ignored_files = table_new(MIN(1U << 12, cap), NULL);
    collector->programs = table_new(MIN(1U << 10, cap), free);
    collector->connections = table_new(MIN(1U << 14, cap), write_stream_free);
    collector->streams = table_new(MIN(1U << 12, cap), write_stream_free);
    collector->outputs = table_new(MIN(1U << 4, cap), write_stream_free);
    collector->socket_names = table_new(MIN(1U << 12, cap), NULL);
    collector->ports = table_new(MIN(1U << 14, cap), free);
    collector->replies = table_new(MIN(1U << 10, cap), NULL);
    collector->edges = table_new(MIN(1U << 14, cap), free);
}

void collector_free_tables(struct collector *collector)
{
    struct table **tables[] = {
        &collector->processes,     &collector->ended,    &collector->credential_files,
        &collector->ignored_files, &collector->programs, &collector->connections,
        &collector->streams,       &collector->ports,    &collector->replies,
        &collector->marks,         &collector->edges,    &collector->outputs,
        &collector->socket_names,  &collector->patterns, &collector->sandbox_pids};
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        table_free(tables[i]);
    tripwires_free(collector);
    buffer_free(&collector->event);
}

/*
 * The tables that are missing here evict in any long job, mostly entries that are dead. A
 * connection counts only if it is used again after it may have been evicted.
 */
void collector_report_losses(struct collector *collector, loss_handler *handler, void *context)
{
    const struct {
        const char *cause;
        u64 count;
    } losses[LOSS_CAUSES] = {
        {"message_unsent", collector->unsent},
        {"library_not_loaded",
         collector->finished && collector->expects_root && !collector->has_root},
        {"message_refused", collector->refused},
        {"process_table_full", table_evictions(collector->processes)},
        {"file_table_full", table_evictions(collector->credential_files)},
        {"mark_table_full", table_evictions(collector->marks)},
        {"connection_table_full", collector->forgotten_connections},
        {"reply_table_full", table_evictions(collector->replies)},
        {"reply_too_long", collector->cut_replies},
    };
    for (size_t i = 0; i < LOSS_CAUSES; i++) {
        if (losses[i].count > collector->losses_reported[i])
            handler(losses[i].cause, losses[i].count - collector->losses_reported[i], context);
        collector->losses_reported[i] = losses[i].count;
    }
}
