/* Reports what the sensor has dropped, by cause. */
#include "sensor/ebpf/ebpf.h"

static const char *const loss_names[LOSSES] = {
    [LOSS_MINOR_EVENT] = "queue_full_minor",
    [LOSS_EVENT] = "queue_full",
    [LOSS_MATCH] = "queue_full_match",
    [LOSS_COPY] = "queue_full_copy",
    [LOSS_RACE] = "race_copy_dropped",
    [LOSS_UNREADABLE] = "memory_unreadable",
    [LOSS_PATH] = "path_too_long",
    [LOSS_REPLY] = "reply_too_long",
    [LOSS_PROCESS_TABLE] = "sensor_processes_full",
    [LOSS_FILE_TABLE] = "sensor_files_full",
    [LOSS_NAME_TABLE] = "sensor_names_full",
    [LOSS_CHANNEL_TABLE] = "sensor_channels_full",
    [LOSS_SOCKET_TABLE] = "sensor_sockets_full",
    [LOSS_DENIAL_TABLE] = "sensor_denials_full",
    [LOSS_ANSWER_TABLE] = "sensor_answers_full",
    [LOSS_NO_MEMORY] = "sensor_out_of_memory",
};

static const char *const upkeep_loss_names[UPKEEP_LOSSES] = {
    [LOST_CGROUP] = "cgroup_replaced",          [LOST_HOOK_RUNS] = "hook_skipped",
    [LOST_FILES] = "sensor_files_evicted",      [LOST_UPROBES_REFUSED] = "uprobe_refused",
    [LOST_UPROBES_EVICTED] = "uprobes_evicted",
};

static void report(loss_handler *handler, void *context, const char *cause, uint64_t total,
                   uint64_t *reported)
{
    if (total > *reported)
        handler(cause, total - *reported, context);
    *reported = total;
}

void ebpf_report_losses(struct sensor *sensor, loss_handler *handler, void *context)
{
    const struct ebpf *ebpf = ebpf_of(sensor);
    struct ebpf_counts *counts = ebpf->counts;
    for (size_t i = 0; i < LOSSES; i++) {
        uint64_t total = __atomic_load_n(&ebpf->shared->losses[i], __ATOMIC_RELAXED);
        report(handler, context, loss_names[i], total, &counts->hook_losses_reported[i]);
    }
    for (size_t i = 0; i < UPKEEP_LOSSES; i++)
        report(handler, context, upkeep_loss_names[i], counts->lost[i], &counts->lost_reported[i]);
}
