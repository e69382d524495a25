/* The eBPF sensor's half in user space: what its files share. The other half is in bpf/. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>

#include "base/table.h"
#include "kernel_state.h"
#include "policy.h"
#include "sensor/ebpf/function_hooks.h"
#include "sensor/loader.h"

struct hooks; /* the libbpf skeleton: see skeleton.h */

/* One of the kernel's LRU tables, with the counts from which table_usage.c works out evictions. */
struct kernel_table {
    const struct bpf_map *map;
    char *name;
    u32 id;
    struct table_count counted; /* the hooks' additions and removals at the last count */
    _Atomic int64_t *added;     /* user space's additions less its removals; in ebpf_counts */
    uint64_t entries;
    uint64_t evictions;
};

/*
 * Losses that happen outside the hooks. The supervisor counts them, and the analyser reports them.
 */
enum upkeep_loss {
    LOST_CGROUP,
    LOST_HOOK_RUNS,
    LOST_FILES,
    LOST_UPROBES_REFUSED,
    LOST_UPROBES_EVICTED,
    UPKEEP_LOSSES,
};

#define KERNEL_TABLES_MAX 32

/* Totals that the supervisor and the analyser share. They outlive an analyser. */
struct ebpf_counts {
    _Atomic uint64_t lost[UPKEEP_LOSSES];
    uint64_t lost_reported[UPKEEP_LOSSES];
    uint64_t hook_losses_reported[LOSSES];
    _Atomic int64_t added[KERNEL_TABLES_MAX];
};

typedef ARRAY(struct push) push_list;

struct ebpf {
    struct sensor sensor;
    enum sensor_scope scope;
    char *cgroup; /* its directory, or NULL */
    int cgroup_fd;
    bool is_dry_run;
    bool finishing;
    unsigned refused_hooks; /* a bit for each of the optional ones: see optional.c */
    unsigned described_modules;
    unsigned shape_count; /* how many shapes of the name filter are in use */
    uint64_t denials_due;
    enum request_slot request_slot;

    /*
     * Released sockets that must be made to send: see struct push. They go to the enforcer's
     * send_pushes() after each batch of events.
     */
    push_list pushes;
    void (*send_pushes)(const struct push *pushes, size_t count, void *context);
    void *push_context;

    struct hooks *hooks;
    /* These three last only until the programs have loaded. */
    struct images *images;
    struct btf *kernel_types;
    int needed_types; /* a file: see kernel_types.h */

    struct function_hooks *functions; /* NULL if the tracepoints see the system calls */
    bool needs_functions;
    int link_shelter; /* see uprobe.h */
    struct shared_state *shared;
    struct ring_buffer *queue;
    struct ring_buffer *large_ring;
    int large_queue;   /* its descriptor, or -1 */
    pid_t queue_maker; /* the process that has the thread queue_giver, or 0 */
    pthread_t queue_giver;
    bool may_grow_queue;
    struct ebpf_counts *counts;
    struct inspector *inspector;
    struct table *probed; /* from a file's id to its uprobes; in the supervisor */
    ARRAY(struct kernel_table) tables;

    event_handler *handler;
    void *context;
    unsigned batch; /* events that this drain may still handle */

    uint64_t seen_file_overflows;
    uint64_t last_sweep;
};

static inline struct ebpf *ebpf_of(struct sensor *sensor)
{
    return container_of(sensor, struct ebpf, sensor);
}

/* Tells the hooks that this much of the pending work has been done, such as bytes in the queue. */
static inline void count_consumed(struct pending_count *count, u64 amount)
{
    __atomic_store_n(&count->consumed, count->consumed + amount, __ATOMIC_RELEASE);
}

/* programs.c */
int ebpf_load(struct ebpf *ebpf, const struct sensor_options *options);
int ebpf_attach(struct ebpf *ebpf);
/* Loads the skeleton, and waits for the programs that load on other threads. */
int ebpf_load_skeleton(struct ebpf *ebpf);
/* Whether it is one of the programs that an enforcer puts on a cgroup. */
bool ebpf_program_enforces(const struct bpf_program *program);
/* Runs bpf/hooks/request.bpf.c, which may fill in the request. */
int ebpf_request(struct ebpf *ebpf, struct request *request);

/* optional.c: the hooks that the sensor can do without, at the cost of a gap. */
/* Call it before each load. It turns off those that the kernel has refused. */
void optional_hooks_configure(struct ebpf *ebpf);
/* Loads each by itself, in a skeleton from prepare(). Returns whether the kernel refused any. */
bool optional_hooks_probe(struct ebpf *ebpf, int (*prepare)(struct ebpf *ebpf, const void *context),
                          const void *context);
/* Attaches those that sit on tracepoints. */
void optional_hooks_attach(struct ebpf *ebpf);

/* map_sizes.c */
void maps_configure(struct hooks *hooks, const struct sensor_options *options);

/* large_queue.c: the ring that takes over when a monitor's first one has been crowded. */
#define LARGE_QUEUE_SIZE (32U << 20)
void large_queue_offer_service(struct ebpf *ebpf);
/* In the analyser. Returns its descriptor, or -errno. */
int large_queue_open(struct ebpf *ebpf);
void large_queue_close(struct ebpf *ebpf);

/* source.c */
extern const struct source_ops ebpf_source;
/* interest.c */
extern const struct interest_ops ebpf_interest;

/* name_filter.c */
void ebpf_watch_path(struct sensor *sensor, const char *pattern);
void ebpf_watch_variable(struct sensor *sensor, const char *name);

/* probes.c */
void probes_init(struct ebpf *ebpf);
/* Call it before the programs load: the inspector reads the first file while the verifier works. */
void probes_queue_usual(struct ebpf *ebpf, const char *command, const char *search_path);
void probes_offer_service(struct ebpf *ebpf);
/* In the analyser: passes an EVENT_CODE on to the supervisor, and does not wait. */
void probes_inspect(struct ebpf *ebpf, const struct event *event);
void probes_adopt(struct ebpf *ebpf, pid_t pid);
void probes_stop(struct ebpf *ebpf);

/* denials.c */
void denials_report(struct ebpf *ebpf);

/* table_usage.c */
int kernel_tables_init(struct ebpf *ebpf);
size_t ebpf_table_usage(struct sensor *sensor, struct table_use *uses, size_t room);
/* User space must change an LRU table through these two, or its evictions are miscounted. */
int kernel_table_add(struct ebpf *ebpf, const struct bpf_map *map, const void *key,
                     const void *value);
int kernel_table_remove(struct ebpf *ebpf, const struct bpf_map *map, const void *key);
void kernel_tables_free(struct ebpf *ebpf);

/* volumes.c. Call it once with the kernel's types, and then now and again with NULL, for new
 * modules. */
void volumes_describe(struct ebpf *ebpf, struct btf *kernel);

/* upkeep.c */
void ebpf_maintain(struct sensor *sensor);

/* losses.c */
void ebpf_report_losses(struct sensor *sensor, loss_handler *handler, void *context);

/* adopt.c */
int ebpf_adopt(struct sensor *sensor, pid_t pid);
void adopt_offer_service(struct ebpf *ebpf);
