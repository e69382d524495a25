/*
 * The hooks on the kernel's own function for each system call (fentry and fexit). Unlike the
 * tracepoints, they cost other calls nothing. But the kernel takes milliseconds to attach each, and
 * a tenth of a second to detach it, and it can skip them: see trampolines.h.
 */
#pragma once

#include <bpf/btf.h>

#include "sensor/ebpf/images.h"

struct hooks;
struct function_hooks;

/* Returns NULL if they cannot be used here, and then *obstacle says why. It attaches none yet. */
struct function_hooks *function_hooks_load(struct hooks *hooks, struct images *images,
                                           const struct btf *kernel, const char **obstacle);
int function_hooks_attach(struct function_hooks *functions);
/* How often the kernel has skipped a hook so far, or may have. */
uint64_t function_hooks_count_misses(struct function_hooks *functions);
/* Detaches them, which takes some seconds. */
void function_hooks_free(struct function_hooks **functions);
