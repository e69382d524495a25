/*
 * Marks the kernel's own functions (kfuncs) as such for the linker. libbpf fails to link two
 * files that both declare one with __ksym. So kernel.h declares them without it, for every file to
 * call, and only this file adds the attribute. The build links it first.
 */
#define KFUNC __weak __ksym

#include "lib/kernel.h"

/* Never called. The compiler emits a declaration only for a function that the file uses. */
__noinline u64 use_kfuncs(u64 address)
{
    return kernel_word((const void *)address);
}
