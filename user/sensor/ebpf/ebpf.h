/* The eBPF sensor's half in user space: what its files share. The other half is in bpf/. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/table.h"
#include "kernel_state.h"
#include "policy.h"
#include "sensor/loader.h"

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

typedef ARRAY(struct push) push_list;

struct ebpf {
    struct sensor sensor;
    enum sensor_scope scope;
    char *cgroup; /* its directory, or NULL */
    int cgroup_fd;
    bool cgroup_replaced;
    bool finishing;
    unsigned described_modules;
    unsigned shape_count; /* how many shapes of the name filter are in use */
    uint64_t denials_due;
    enum request_slot request_slot;

    /* Released sockets that wait for a push. An enforcer gets them after each batch of events. */
    push_list pushes;
    void (*send_pushes)(const struct push *pushes, size_t count, void *context);
    void *push_context;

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
/* Whether it is one of the programs that an enforcer puts on a cgroup. */
bool ebpf_program_enforces(const struct bpf_program *program);
/* Runs bpf/hooks/request.bpf.c, which may fill in the request. */
int ebpf_request(struct ebpf *ebpf, struct request *request);

/* calls.c */
void fill_call_tables(struct kernel_settings *settings);

/* names.c */
void ebpf_watch_path(struct sensor *sensor, const char *pattern);
void ebpf_watch_variable(struct sensor *sensor, const char *name);

/* probes.c */
void probes_start(struct ebpf *ebpf, const char *command, const struct strings *environment);
void probes_inspect(struct ebpf *ebpf, const struct event *event);
void probes_adopt(struct ebpf *ebpf, pid_t pid);
void probes_stop(struct ebpf *ebpf);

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
