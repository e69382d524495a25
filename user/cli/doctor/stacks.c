#include "cli/doctor/stacks.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/doctor/command_files.h"
#include "inspect/binary.h"

#define ROW "%-9s %-7s %-7s %s\n"
/* The stacks that the preload library can wrap, provided that the file exports their functions. */
#define PRELOAD_STACKS (1U << STACK_OPENSSL | 1U << STACK_GNUTLS)

static const char *const stack_names[TLS_STACKS] = {
    [STACK_OPENSSL] = "OpenSSL", [STACK_GNUTLS] = "GnuTLS", [STACK_WOLFSSL] = "wolfSSL",
    [STACK_MBEDTLS] = "mbedTLS", [STACK_GO] = "Go",         [STACK_RUSTLS] = "rustls",
    [STACK_NSS] = "NSS",         [STACK_JAVA] = "Java",
};

static void print_row(const char *stack, struct readable read, const char *where,
                      struct readable *all)
{
    _cleanup_(buffer_free) struct buffer shown = {0};
    text_escape_terminal(&shown, where);
    printf(ROW, stack, read.ebpf ? "read" : "unread", read.preload ? "read" : "unread",
           buffer_text(&shown));
    all->ebpf &= read.ebpf;
    all->preload &= read.preload;
}

/* Returns whether the file has any stack. */
static bool report_file(const char *path, bool preloaded, struct readable *all)
{
    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct hook_sites sites = {0};
    binary_find_hooks(fd, &sites);
    unsigned present = sites.present, hooked = sites.hooked;
    unsigned wrapped = preloaded ? sites.exported & PRELOAD_STACKS : 0;
    array_free(&sites);

    for (enum tls_stack stack = 0; stack < TLS_STACKS; stack++) {
        if (present >> stack & 1)
            print_row(
                stack_names[stack],
                (struct readable){.ebpf = hooked >> stack & 1, .preload = wrapped >> stack & 1},
                path, all);
    }
    return present;
}

static void report_program(const struct caller *caller, const char *program, struct readable *all)
{
    _cleanup_(strings_free) struct strings files = {0};
    _cleanup_(strings_free) struct strings missing = {0};
    program_find_files(caller, program, &files, &missing);

    _cleanup_close_ int fd = open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool preloaded = !binary_preload_obstacle(fd), any = false;
    array_each(file, &files)
        any |= report_file(*file, preloaded, all);
    if (!any)
        print_row("unknown", (struct readable){0}, program, all);
    all->has_known_stack |= any;
    array_each(name, &missing) {
        _cleanup_free_ char *where = xformat("%s, which is needed and was not found", *name);
        print_row("unknown", (struct readable){0}, where, all);
    }
}

int stacks_report(const char *command, struct readable *readable)
{
    _cleanup_(caller_free) struct caller caller = {0};
    _cleanup_(strings_free) struct strings programs = {0};
    int err = caller_find(&caller) ?: command_find_programs(&caller, command, &programs);
    if (err)
        return err;

    *readable = (struct readable){.ebpf = true, .preload = true};
    printf(ROW, "TLS", "eBPF", "preload", "in");
    array_each(program, &programs)
        report_program(&caller, *program, readable);
    return 0;
}
