/*
 * libbpf finds where this kernel keeps each field that the hooks read (CO-RE). For each structure
 * it searches all of the kernel's types, more than 100,000, which would take a fifth of credtrace's
 * start. So it is given only those that the hooks name.
 */
#pragma once

#include <bpf/btf.h>

/* Writes to fd, as BTF, the kernel's types that have a namesake in local, with their members'. */
int kernel_types_write_needed(int fd, const struct btf *kernel, const struct btf *local);
