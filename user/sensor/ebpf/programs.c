/* Configures the BPF programs for this kernel and this watch, and loads and attaches them. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "sensor/ebpf/calls.h"
#include "sensor/ebpf/cgroup_names.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/kernel_types.h"
#include "sensor/ebpf/skeleton.h"
#include "sensor/ebpf/uprobe.h"
#include "sensor/features.h"
#include "system/cgroup.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
    _printf_(2, 0);

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
    return level != LIBBPF_DEBUG && log_is_verbose() ? vfprintf(stderr, format, args) : 0;
}

static const char *advice_for(int err)
{
    if (err == -EPERM && geteuid())
        return "it needs root. Run credtrace with sudo, or use 'credtrace run --sensor preload'";
    if (err == -EPERM)
        return "this kernel or container does not allow it. Grant CAP_BPF and CAP_PERFMON, or use "
               "'credtrace run --sensor preload'";
    if (access(KERNEL_BTF, R_OK))
        return "there is no " KERNEL_BTF ". Use a kernel built with CONFIG_DEBUG_INFO_BTF, or "
               "'credtrace run --sensor preload'";
    if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_loop, NULL) != 1)
        return "it needs Linux 6.0 or later. Upgrade, or use 'credtrace run --sensor preload'";
    if (err == -ENOMEM)
        return "the kernel has no memory for its tables. Raise the cgroup's memory limit";
    return "the kernel refused its programs. Run with --verbose for the kernel's reason, and "
           "report it with the output of 'credtrace doctor'";
}

static int refuse(const struct sensor_options *options, int err)
{
    log_line(options->quiet ? LOG_LEVEL_DEBUG : LOG_LEVEL_ERROR, 0,
             "cannot load the eBPF sensor: %s", advice_for(err));
    return err;
}

static int fill_settings(struct kernel_settings *settings, const struct sensor_options *options)
{
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace))
        return log_errno(errno, "cannot read /proc/self/ns/pid; is /proc mounted?");
    settings->pidns_device = namespace.st_dev;
    settings->pidns_inode = namespace.st_ino;

    bool monitor = options->scope != SCOPE_CHILDREN;
    settings->brokered = options->brokered;
    settings->dry_run = options->dry_run;
    settings->follows_containers = options->follows_containers;
    settings->sees_all_packets = options->scope == SCOPE_HOST || options->follows_containers;
    settings->parent = options->parent;
    settings->watches_parent = options->watches_parent;
    settings->scope = WATCH_CHILDREN;
    if (monitor)
        settings->scope = options->scope == SCOPE_CGROUP ? WATCH_CGROUP : WATCH_HOST;
    fill_call_tables(settings);

    uint64_t cgroup = 0;
    if (options->enforce && (!options->cgroup || cgroup_id(options->cgroup, &cgroup)))
        return log_error(ENOTSUP, "--enforce needs a cgroup v2: 'run' makes one where it can (see "
                                  "'credtrace doctor'), and 'monitor' takes --cgroup");
    settings->enforced_cgroup = cgroup;
    return 0;
}

static bool wants_functions(const struct sensor_options *options)
{
    return options->hooks == HOOKS_AUTO ? options->is_lasting : options->hooks == HOOKS_FUNCTIONS;
}

static void choose_programs(struct ebpf *ebpf, const struct sensor_options *options)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, ebpf->hooks->obj)
    {
        if (text_equal(bpf_program__section_name(program), "template"))
            bpf_program__set_autoload(program, wants_functions(options));
    }
    bpf_program__set_autoload(ebpf->hooks->progs.hold_client_hello,
                              ebpf->cgroup_fd >= 0 ||
                                  ebpf->hooks->rodata->settings.sees_all_packets);
    bpf_program__set_autoload(ebpf->hooks->progs.on_tls_write, !options->brokered);
    bpf_program__set_autoload(ebpf->hooks->progs.note_answer, ebpf->cgroup_fd >= 0);
}

bool ebpf_program_enforces(const struct bpf_program *program)
{
    return text_starts_with(bpf_program__name(program), "enforce_");
}

static void configure_enforcement(struct ebpf *ebpf, bool enforce)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, ebpf->hooks->obj)
    {
        if (ebpf_program_enforces(program))
            bpf_program__set_autoload(program, enforce);
    }
    bpf_program__set_autoload(ebpf->hooks->progs.push_released, enforce);
}

int ebpf_request(struct ebpf *ebpf, struct request *request)
{
    u64 slot = ebpf->request_slot;
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &slot, .ctx_size_in = sizeof(slot));
    ebpf->shared->requests[slot] = *request;
    int err = bpf_prog_test_run_opts(bpf_program__fd(ebpf->hooks->progs.on_request), &run);
    *request = ebpf->shared->requests[slot];
    return err ?: run.retval ? -EBUSY : 0;
}

/* Replaces the skeleton by one that is ready to load. A skeleton can be loaded only once. */
static int prepare(struct ebpf *ebpf, const void *context)
{
    const struct sensor_options *options = context;
    images_free(&ebpf->images);
    hooks__destroy(ebpf->hooks);
    ebpf->shared = NULL;
    ebpf->images = images_new();
    _cleanup_free_ char *types = xformat("/proc/self/fd/%d", ebpf->needed_types);
    LIBBPF_OPTS(bpf_object_open_opts, open_options, .btf_custom_path = types);
    struct hooks *hooks = ebpf->hooks = hooks__open_opts(&open_options);
    int err = hooks ? kernel_types_write_needed(ebpf->needed_types, ebpf->kernel_types,
                                                bpf_object__btf(hooks->obj))
                    : negative_errno(errno);
    if (err)
        return refuse(options, err);
    hooks->rodata->settings.registers_type =
        btf__find_by_name_kind(ebpf->kernel_types, "pt_regs", BTF_KIND_STRUCT);
    err = fill_settings(&hooks->rodata->settings, options);
    if (err)
        return err;
    maps_configure(hooks, options);
    choose_programs(ebpf, options);
    cgroup_names_configure(ebpf);
    uprobe_prepare(hooks->progs.on_getenv);
    uprobe_prepare(hooks->progs.on_tls_write);
    configure_enforcement(ebpf, options->enforce);
    optional_hooks_configure(ebpf);
    return 0;
}

int ebpf_load_skeleton(struct ebpf *ebpf)
{
    int err = hooks__load(ebpf->hooks);
    if (!err) {
        ebpf->shared = &ebpf->hooks->bss->shared;
        volumes_describe(ebpf, ebpf->kernel_types); /* while the verifier works */
    }
    int refused = images_wait(ebpf->images);
    return err ?: refused;
}

static int set_handler(const struct hooks *hooks, u32 index, const struct bpf_program *handler)
{
    return bpf_map_update_elem(bpf_map__fd(hooks->maps.handlers), &index,
                               &(int){bpf_program__fd(handler)}, BPF_ANY);
}

/* Returns an error if the tracepoints may not stand in. */
static int do_without_functions(struct ebpf *ebpf, const char *obstacle)
{
    ebpf->sensor.hooks_obstacle = obstacle;
    if (ebpf->needs_functions)
        return log_error(ENOTSUP, "--hooks functions: %s; use --hooks tracepoints", obstacle);
    log_debug("using tracepoints, and not hooks on functions: %s", obstacle);
    return 0;
}

static int load_function_hooks(struct ebpf *ebpf)
{
    const char *obstacle;
    ebpf->functions = function_hooks_load(ebpf->hooks, ebpf->images, ebpf->kernel_types, &obstacle);
    return obstacle ? do_without_functions(ebpf, obstacle) : 0;
}

static int load_programs(struct ebpf *ebpf, const struct sensor_options *options)
{
    int err = prepare(ebpf, options);
    if (err)
        return err;
    err = ebpf_load_skeleton(ebpf);
    if (err && optional_hooks_probe(ebpf, prepare, options))
        err = prepare(ebpf, options) ?: ebpf_load_skeleton(ebpf);
    if (err)
        return refuse(options, err);

    struct hooks *hooks = ebpf->hooks;
    ebpf->shared->wake_wanted = 1;
    ebpf->shared->began = clock_read(CLOCK_REALTIME);
    err = set_handler(hooks, HANDLER_WRITE, hooks->progs.handle_write);
    err = err ?: set_handler(hooks, HANDLER_OTHER, hooks->progs.handle_other);
    err = err ?: ebpf_request(ebpf, &(struct request){.type = REQUEST_INTRODUCE});
    if (!err && ebpf->cgroup_fd >= 0)
        err = bpf_map_update_elem(bpf_map__fd(hooks->maps.watched_cgroup), &(u32){0},
                                  &ebpf->cgroup_fd, BPF_ANY);
    if (err)
        return refuse(options, err);
    ebpf->needs_functions = options->hooks == HOOKS_FUNCTIONS;
    return wants_functions(options) ? load_function_hooks(ebpf) : 0;
}

int ebpf_load(struct ebpf *ebpf, const struct sensor_options *options)
{
    libbpf_set_print(print_libbpf);
    if (!probe_bpf())
        return refuse(options, -EPERM);
    ebpf->kernel_types = btf__load_vmlinux_btf();
    ebpf->needed_types = ebpf->kernel_types ? memfd_create("kernel types", MFD_CLOEXEC) : -1;
    int err = ebpf->needed_types < 0 ? refuse(options, negative_errno(errno))
                                     : load_programs(ebpf, options);
    images_free(&ebpf->images);
    btf__free(take_ptr(ebpf->kernel_types));
    close_fd(&ebpf->needed_types);
    return err;
}

static struct bpf_link *attach_to_cgroup(const struct bpf_program *program, int cgroup)
{
    if (!bpf_program__autoload(program))
        return NULL;
    struct bpf_link *link = bpf_program__attach_cgroup(program, cgroup);
    if (!link)
        log_line(LOG_LEVEL_DEBUG, errno, "cannot attach %s to a cgroup",
                 bpf_program__name(program));
    return link;
}

static void attach_packet_hooks(struct ebpf *ebpf)
{
    struct hooks *hooks = ebpf->hooks;
    bool at_root = hooks->rodata->settings.sees_all_packets && cgroup_mount();
    _cleanup_close_ int root =
        at_root ? open(cgroup_mount(), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    hooks->links.hold_client_hello =
        attach_to_cgroup(hooks->progs.hold_client_hello, at_root ? root : ebpf->cgroup_fd);
    hooks->links.note_answer = attach_to_cgroup(hooks->progs.note_answer, ebpf->cgroup_fd);
    if (hooks->links.note_answer)
        ebpf->shared->answer_key = keyed_hash(KEY(ebpf->shared->began)) | 1;
}

static int cannot_attach(int err)
{
    return log_errno(err, "cannot attach the eBPF sensor; see 'credtrace doctor'");
}

/* Attaches each program that has no link yet. */
static int attach_skeleton(struct ebpf *ebpf)
{
    struct hooks *hooks = ebpf->hooks;
    bpf_program__set_autoattach(hooks->progs.on_syscall_entry, !ebpf->functions);
    bpf_program__set_autoattach(hooks->progs.on_syscall_return, !ebpf->functions);
    int err = hooks__attach(hooks);
    return err ? cannot_attach(err) : 0;
}

static int attach_function_hooks(struct ebpf *ebpf)
{
    if (function_hooks_attach(ebpf->functions)) {
        function_hooks_free(&ebpf->functions);
        return do_without_functions(ebpf, "this kernel refuses to attach one of them")
                   ?: attach_skeleton(ebpf);
    }
    log_debug("using hooks on functions");
    ebpf->shared->hooked_at = clock_read(CLOCK_BOOTTIME);
    return 0;
}

int ebpf_attach(struct ebpf *ebpf)
{
    struct hooks *hooks = ebpf->hooks;
    /*
     * The exit hook is attached first. Otherwise a process could be adopted and then exit unseen,
     * and would stay in the table for ever.
     */
    hooks->links.on_exit = bpf_program__attach(hooks->progs.on_exit);
    if (!hooks->links.on_exit)
        return cannot_attach(errno);
    optional_hooks_attach(ebpf);
    int err = attach_skeleton(ebpf);
    /* These take a while, and come last so that a program which starts meanwhile has a name. */
    if (!err && ebpf->functions)
        err = attach_function_hooks(ebpf);
    if (!err)
        attach_packet_hooks(ebpf);
    return err;
}
