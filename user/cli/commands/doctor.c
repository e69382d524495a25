/* `credtrace doctor`: tests which sensors work here, or whether they can read a command's TLS. */
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/log.h"
#include "broker/sandbox/sandbox.h"
#include "cli/command.h"
#include "cli/doctor/stacks.h"
#include "sensor/features.h"
#include "sensor/loader.h"
#include "system/cgroup.h"

#define EXIT_NOT_FOUND 127

struct check {
    const char *name;
    bool (*passes)(void);
    bool needs_bpf; /* the check needs permission to load BPF programs */
    const char *advice;
};

static bool has_cgroups(void)
{
    return cgroup_mount() != NULL;
}

/* The sensor is made but never attached, so nothing is watched. */
static bool sensor_opens(int (*open)(struct sensor **, const struct sensor_options *))
{
    _cleanup_(sensor_free) struct sensor *sensor = NULL;
    struct sensor_options options = {.scope = SCOPE_CHILDREN, .parent = getpid(), .quiet = true};
    return open(&sensor, &options) == 0;
}

static bool ebpf_sensor_opens(void)
{
    return sensor_opens(ebpf_sensor_new);
}

static bool preload_sensor_opens(void)
{
    return sensor_opens(preload_sensor_new);
}

static const struct check requirements[] = {
    {"permission to load BPF", probe_bpf, false,
     "use sudo; in a container, ask for CAP_BPF and CAP_PERFMON, or watch it from the host"},
    {"kernel types (BTF)", probe_btf, false,
     "mount /sys, or use a kernel built with CONFIG_DEBUG_INFO_BTF"},
    {"BPF features", probe_bpf_features, true, "use Linux 6.0 or later"},
    {"uprobes", probe_uprobes, true,
     "TLS plaintext stays unread without CONFIG_UPROBE_EVENTS and, on some kernels, CAP_SYS_ADMIN"},
    {"cgroup v2", has_cgroups, false, "mount it for monitor --cgroup, sandbox ids and --enforce"},
    {"cgroup programs", probe_cgroup_programs, true,
     "--enforce needs CONFIG_CGROUP_BPF and CAP_NET_ADMIN"},
};

static const struct check ebpf_sensor = {"eBPF sensor", ebpf_sensor_opens, true,
                                         "see above, or 'credtrace doctor --verbose'"};
static const struct check preload_sensor = {
    "preload sensor", preload_sensor_opens, false,
    "install its library with the program; 'credtrace doctor --verbose' says more"};

static bool report(const struct check *check, bool has_bpf)
{
    bool tried = has_bpf || !check->needs_bpf;
    bool passed = tried && check->passes();
    if (!tried)
        printf("unknown  %s: cannot be tried without permission to load BPF\n", check->name);
    else if (passed)
        printf("ok       %s\n", check->name);
    else
        printf("missing  %s: %s\n", check->name, check->advice);
    return passed;
}

static void keep_quiet(_unused_ enum log_level level, const char *line, _unused_ void *context)
{
    if (log_is_verbose())
        fputs(line, stderr);
}

/* The sandbox gets its namespaces and its network, but no files and no command. */
static void report_sandbox(void)
{
    _cleanup_(broker_sandbox_free) struct broker_sandbox *sandbox = NULL;
    log_set_sink(keep_quiet, NULL);
    if (broker_sandbox_new(&sandbox, &(struct strings){0}))
        printf("missing  namespaces for --broker: %s\n", sandbox_barred_advice());
    else if (broker_sandbox_await_network(sandbox, NULL))
        puts("missing  network for --broker: 'credtrace doctor --verbose' says what it lacks");
    else
        puts("ok       namespaces and network for --broker");
    log_set_sink(NULL, NULL);
}

/* The hooks are loaded but never attached, as in sensor_opens(). */
static bool report_function_hooks(void)
{
    _cleanup_(sensor_free) struct sensor *sensor = NULL;
    struct sensor_options options = {.is_lasting = true, .parent = getpid(), .quiet = true};
    const char *obstacle =
        ebpf_sensor_new(&sensor, &options) ? "the sensor does not load" : sensor->hooks_obstacle;
    if (obstacle)
        printf("missing  hooks on functions (fentry), which are optional: %s\n", obstacle);
    else
        puts("ok       hooks on functions (fentry)");
    return !obstacle;
}

static int examine_machine(void)
{
    struct utsname system;
    uname(&system);
    printf("credtrace " CREDTRACE_VERSION " on Linux %s (%s), as user %u\n\n", system.release,
           system.machine, geteuid());

    bool has_bpf = probe_bpf();
    for (size_t i = 0; i < ARRAY_SIZE(requirements); i++)
        report(&requirements[i], has_bpf);
    bool ebpf = report(&ebpf_sensor, has_bpf);
    bool functions = ebpf && report_function_hooks();
    bool preload = report(&preload_sensor, has_bpf);
    report_sandbox();

    if (ebpf)
        printf("\nrun and monitor will use the eBPF sensor.\n%s\n",
               functions
                   ? "monitor will hook functions. run will hook tracepoints, which start sooner."
                   : "Both will hook tracepoints, which cost every system call a little.");
    else if (preload)
        puts("\nrun will use the preload sensor. monitor needs the eBPF sensor.");
    else
        puts("\nNo sensor works here. replay and report need none.");
    return ebpf || preload ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int examine_command(const char *command)
{
    struct readable readable;
    int err = stacks_report(command, &readable);
    if (err)
        return err == -ENOENT ? EXIT_NOT_FOUND : err;

    bool ebpf = probe_bpf() && ebpf_sensor_opens();
    if (!ebpf && !preload_sensor_opens()) {
        puts("\nNo sensor works here; see 'credtrace doctor'.");
        return EXIT_FAILURE;
    }
    if (!readable.has_known_stack) {
        puts("\nNo known TLS stack is in it. It may have no TLS, or one that cannot be read.\n"
             "A program that it starts is read or unread on its own: ask about that one.");
        return EXIT_FAILURE;
    }
    bool read = ebpf ? readable.ebpf : readable.preload;
    printf("\nrun will use the %s sensor, which %s this program's TLS.\n",
           ebpf ? "eBPF" : "preload", read ? "reads" : "cannot read all of");
    if (!read && !ebpf && readable.ebpf)
        puts("The eBPF sensor reads it; see 'credtrace doctor' for what that needs.");
    else if (!read)
        puts("If it holds a secret and sends through that TLS, the verdict will not be clean.\n"
             "A program that it starts is read or unread on its own: ask about that one.");
    return read ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int examine(_unused_ struct watch_config *config, int count, char **operands)
{
    return count ? examine_command(operands[0]) : examine_machine();
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "[COMMAND...]",
    .summary = "show what this machine supports, or whether a command's TLS can be read",
    .description =
        "Tries each kernel feature, each sensor and the broker's sandbox with the privilege that "
        "it has, and watches "
        "nothing. Exits 1 if no sensor works.\n"
        "With a command, lists the TLS stacks in its executable, its libraries, its interpreter "
        "and "
        "the program that an npm launcher starts, and says which sensor reads each. The command is "
        "not run, and its arguments are ignored. Exits 1 if the sensor that run would use cannot "
        "read them all or no known stack is found, and 127 if the command is not found.",
    .examples = {{"What would 'sudo credtrace run' use?", "sudo credtrace doctor"},
                 {"Can it read what Codex sends?", "sudo credtrace doctor codex"},
                 {"Why does the eBPF sensor not load?", "sudo credtrace doctor --verbose"}},
    .wraps_command = true,
    .run = examine,
};
