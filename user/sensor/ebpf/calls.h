/* The system calls that the hooks decode. Other calls are ignored. */
#pragma once

#include "kernel_state.h"

struct native_call {
    unsigned number;
    enum syscall_group group;
    const char *function; /* the kernel's name for it, after "sys_" */
};

/* It ends with an entry that has no function. */
extern const struct native_call native_calls[];

void fill_call_tables(struct kernel_settings *settings);
