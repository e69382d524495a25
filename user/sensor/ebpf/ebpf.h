/* The eBPF sensor's half in user space: what its files share. The other half is in bpf/. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/table.h"
#include "kernel_state.h"
#include "policy.h"
#include "sensor/sensor.h"

struct hooks; /* the skeleton */

/* One of the kernel's tables, and the balance from which its evictions follow. */
struct kernel_table {
    const struct bpf_map *map;
    char *name;
    u32 id;
    struct table_count counted; /* by the hooks, when its entries were last counted */
    int64_t added;              /* by user space, less what it removed */
    uint64_t entries;
    uint64_t evictions;
};

struct ebpf {
    struct sensor sensor;
    enum sensor_scope scope;
    char *cgroup; /* its directory, or NULL */
    int cgroup_fd;
    int lock; /* held while enforcing on it */
    bool cgroup_replaced;
    bool enforcing; /* the cgroup has its programs */
    bool finishing;
    u8 policy;                              /* counts the allowlists that it has been given */
    const struct hosts *allowed, *internal; /* the last one */
    struct strings search_domains; /* in the order of their rows in the kernel's table of names */
    unsigned described_modules;
    uint64_t denials_due;
    ARRAY(struct push) unpushed; /* one closed socket for each network namespace that has any */
    uint64_t undestroyed; /* sockets that were cut, and may still hold what they would send */

    struct hooks *hooks;
    struct shared_state *shared;
    struct ring_buffer *queue;
    struct table *probed; /* by file */
    ARRAY(struct kernel_table) tables;

    event_handler *handler;
    void *context;
    unsigned batch; /* events that this drain may still handle */

    uint64_t reported_losses[LOSSES];
    uint64_t reported_misses;
    uint64_t unprobed; /* files whose hooks could not be attached, since the last report */
    uint64_t files_evicted;
    uint64_t reported_detached;
    uint64_t last_sweep;
};

static inline struct ebpf *ebpf_of(struct sensor *sensor)
{
    return container_of(sensor, struct ebpf, sensor);
}

/* load.c */
int ebpf_load(struct ebpf *ebpf, const struct sensor_options *options);
int ebpf_attach(struct ebpf *ebpf);
void ebpf_unload(struct ebpf *ebpf);
/* Runs bpf/request.bpf.c, which may fill in the request. */
int ebpf_request(struct ebpf *ebpf, struct request *request);

/* calls.c */
void fill_call_tables(struct settings *settings);

/* names.c */
void ebpf_watch_path(struct sensor *sensor, const char *pattern);
void ebpf_watch_variable(struct sensor *sensor, const char *name);

/* probes.c */
void probes_start(struct ebpf *ebpf, const char *command, const struct strings *environment);
void probes_inspect(struct ebpf *ebpf, const struct event *event);
void probes_adopt(struct ebpf *ebpf, pid_t pid);
void probes_stop(struct ebpf *ebpf);

/* policy.c */
void ebpf_allow(struct sensor *sensor, const struct hosts *allowed, const struct hosts *internal);
void ebpf_close_rest(struct sensor *sensor);
void ebpf_trust_resolver(struct sensor *sensor, const struct address *address);
void ebpf_search_domains(struct sensor *sensor, const struct table *domains);
void ebpf_keep_open(struct sensor *sensor, const char *name, const struct address *address);
void ebpf_open_address(struct sensor *sensor, const struct address *address, uint16_t port);

/* enforce.c */
void enforce_configure(struct ebpf *ebpf, bool enforce);
int enforce_start(struct ebpf *ebpf);
void enforce_stop(struct ebpf *ebpf);

/* holds.c */
void holds_push(struct ebpf *ebpf, const struct push *push);
/* Call it after a batch of events. */
void holds_push_closed(struct ebpf *ebpf);
void ebpf_release(struct sensor *sensor, const struct event *event);
void ebpf_cut(struct sensor *sensor, const struct event *event);

/* denials.c */
void denials_report(struct ebpf *ebpf);

/* census.c */
int census_start(struct ebpf *ebpf);
size_t ebpf_census(struct sensor *sensor, struct table_use *uses, size_t room);
/* User space changes an LRU table through these two, which keep its balance. */
int census_add(struct ebpf *ebpf, const struct bpf_map *map, const void *key, const void *value);
int census_remove(struct ebpf *ebpf, const struct bpf_map *map, const void *key);
void census_free(struct ebpf *ebpf);

/* volumes.c. Call it again now and then, without built_in, for modules that are loaded later. */
void volumes_describe(struct ebpf *ebpf, bool built_in);

/* losses.c */
void ebpf_report_losses(struct sensor *sensor, loss_handler *handler, void *context);

/* adopt.c */
int ebpf_adopt(struct sensor *sensor, pid_t pid);
