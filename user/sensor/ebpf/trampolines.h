/*
 * The kernel runs a hook on a function from a piece of code called a trampoline, and skips it in
 * two cases. This module keeps credtrace out of both where it can, and notices the rest.
 *
 * - A program that was preempted does not run a second time on that processor. So hooks on
 *   functions are used only where the kernel does not preempt its own code.
 * - Attaching or detaching any program replaces the function's trampoline, and the calls that are
 *   waiting in the old one return without their hooks. So only one credtrace on a machine uses
 *   them, and it counts each replacement that another tool causes.
 */
#pragma once

#include <bpf/btf.h>

#include "sensor/ebpf/images.h"

struct hooks;
struct trampolines;

/* Returns why hooks on functions cannot be relied on, or NULL. Release *out in either case. */
const char *trampolines_claim(struct trampolines **out, const struct hooks *hooks,
                              const struct images *images, const struct btf *kernel);
/* A number that changes when the trampoline behind a link is replaced. */
uint64_t trampolines_image(const struct trampolines *trampolines, int link);
/* Call it after the last hook has been detached. */
void trampolines_release(struct trampolines **trampolines);

/* The runs of any program that the kernel skipped, because it was running on that processor. */
uint64_t count_skipped_runs(int program);
