/*
 * Attaches and detaches uprobes. Detaching waits for the kernel's grace periods: one after another
 * for perf events, but side by side for the links that Linux 6.6 added, so those are preferred.
 */
#pragma once

#include <bpf/libbpf.h>

#include "base/array.h"

struct uprobe {
    struct bpf_link *perf; /* for a uprobe on a perf event, or NULL */
    /* The descriptor of the uprobe link, if perf is NULL. */
    int link;
};

typedef ARRAY(struct uprobe) uprobe_list;

/* Chooses between links and perf events. Call it before the program is loaded. */
void uprobe_prepare(struct bpf_program *program);
/* Probes every process that runs the code at this offset of the file. */
int uprobes_attach(uprobe_list *uprobes, const struct bpf_program *program, int fd, uint64_t offset,
                   uint64_t cookie);
/* Detaches them all, and empties the list. */
void uprobes_detach(uprobe_list *uprobes);

/*
 * A link that is pinned in a BPF filesystem is detached by one of the kernel's workers once that is
 * unmounted, and nobody waits for it. This opens such a filesystem, which is mounted nowhere. It
 * needs CAP_SYS_ADMIN, and otherwise returns -1.
 */
int uprobes_open_shelter(void);
/* Like uprobes_detach(), but with a shelter it does not wait. It closes the shelter. */
void uprobes_abandon(uprobe_list *uprobes, int shelter);
