/* What memory.bpf.c offers the hooks on system calls. Each takes a call that has succeeded. */
#pragma once

#include "lib/work.h"

int on_proc_write(struct work *w, struct process *p);
int on_memory_write(struct work *w, struct process *p, u32 target);
int on_ptrace(struct work *w, struct process *p);
