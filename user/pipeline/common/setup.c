#include "pipeline/common/setup.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "enforce/name_check.h"
#include "pipeline/common/overwrite.h"
#include "system/cgroup.h"

static void choose_names(struct watch_setup *setup)
{
    uint8_t random[WATCH_ID_LEN / 2];
    randombytes_buf(random, sizeof(random));
    sodium_bin2hex(setup->id, sizeof(setup->id), random, sizeof(random));
    const char *type = setup->plan.sandbox_type;
    if (type)
        setup->sandbox = xstrdup(setup->config->sandbox) ?: xformat("%s-%.8s", type, setup->id);
}

static void look_up_allowed_names(struct watch_setup *setup)
{
    const struct rules *rules = setup->ruleset->rules;
    name_check_allowlist(&rules->allow_anywhere);
    if (setup->plan.scope == SCOPE_CGROUP)
        peers_find_allowed(setup->plan.cgroup, rules, &setup->peers);
}

static int open_files(struct watch_setup *setup)
{
    const struct watch_config *config = setup->config;
    const char *state = config->state_directory;
    int err = state ? state_directory_make(state) : 0;
    if (err)
        return err;
    _cleanup_free_ char *spool = state ? xformat("%s/spool", state) : NULL;
    _cleanup_free_ char *traces = state ? xformat("%s/traces", state) : NULL;

    struct output_options options = config->output;
    options.spool = spool;
    err = output_links_open(&setup->links, &options, true);
    err = err ?: learner_new(&setup->learner, config->learn);
    if (!err && traces)
        err = rolling_new(&setup->rolling, &(struct rolling_options){.directory = traces});
    return err;
}

static int open_key(struct watch_setup *setup)
{
    const struct watch_config *config = setup->config;
    setup->key_store = memfd_create("key", MFD_CLOEXEC);
    if (setup->key_store < 0)
        return log_errno(errno, "cannot keep the fingerprint key");
    return key_file_open(&setup->key, config->fingerprint_key, config->state_directory, true);
}

static int open_sensor(struct watch_setup *setup)
{
    const struct watch_config *config = setup->config;
    struct watch_plan *plan = &setup->plan;
    if (plan->lease_sources) {
        setup->sensor = idle_sensor_new();
        return 0;
    }
    bool enforces = config_filters_in_kernel(config);
    if (config->sensor == SENSOR_PRELOAD && enforces)
        return log_error(EINVAL, "--enforce needs the eBPF sensor: a program can step around the "
                                 "preload sensor, so it cannot deny anything");
    if (config->sensor == SENSOR_PRELOAD && config->hooks != HOOKS_AUTO)
        return log_error(EINVAL,
                         "--hooks is for the eBPF sensor, and cannot go with --sensor preload");
    if (config->sensor == SENSOR_PRELOAD && !plan->command)
        return log_error(EINVAL, "monitor needs the eBPF sensor: the preload sensor sees only "
                                 "what 'credtrace run' starts");

    struct sensor_options options = {
        .scope = plan->scope,
        .hooks = config->hooks,
        .is_lasting = !plan->command,
        .parent = plan->parent,
        .watches_parent = plan->watches_parent,
        .cgroup = plan->cgroup,
        .enforce = enforces,
        .dry_run = config->dry_run,
        .follows_containers = plan->follows_containers,
        .brokered = config->broker,
        .command = plan->executable,
        .search_path = plan->command ? caller_variable(plan->caller, "PATH") : NULL,
        .inspector = setup->inspector,
    };
    if (config->sensor != SENSOR_PRELOAD) {
        options.quiet = plan->command && config->sensor == SENSOR_AUTO && !enforces &&
                        config->hooks == HOOKS_AUTO;
        int err = ebpf_sensor_new(&setup->sensor, &options);
        if (err && err != -ENOTSUP && enforces)
            return log_error(err, "--enforce needs the eBPF sensor: the preload sensor cannot "
                                  "deny anything");
        if (!err || !options.quiet)
            return err;
        /* The broker does not depend on a sensor, so there this is not worth a line. */
        log_line(config->broker ? LOG_LEVEL_DEBUG : LOG_LEVEL_NOTE, 0,
                 "eBPF is not available (%s), so using the preload sensor, which hostile code "
                 "can step around; see 'credtrace doctor'",
                 geteuid() ? "it needs root" : strerror(-err));
    }
    options.quiet = false;
    options.cgroup = plan->cgroup = NULL;
    return preload_sensor_new(&setup->sensor, &options);
}

/* Without it, nothing could end a job with a verdict, or ask `credtrace broker` for a lease. */
static int open_control(struct watch_setup *setup)
{
    const char *directory = setup->config->runtime_directory;
    bool is_revocable = setup->sensor->in_kernel || watch_is_brokered(setup);
    int err = is_revocable ? control_new(&setup->control, directory, setup->id) : 0;
    if (err && setup->config->broker)
        err = control_new_abstract(&setup->control, setup->id);
    if (err && (setup->plan.job || setup->plan.lease_sources))
        return log_errno(err, "--runtime-dir: cannot listen in %s", directory);
    if (err)
        log_line(setup->sandbox ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING, -err,
                 "'credtrace revoke' will not find this watch: cannot listen in %s", directory);
    return 0;
}

static int start_proxy(struct watch_setup *setup)
{
    const struct caller *caller = setup->plan.caller;
    struct proxy_settings settings = {
        .rules = setup->ruleset->rules,
        .caller = {setup->plan.lease_sources, true, .uid = geteuid(), .gid = getegid()},
        .learns = setup->config->learn != NULL,
    };
    if (caller)
        settings.caller = (struct source_settings){
            .environment = &caller->environment,
            .changes_user = caller->other_identity,
            .uid = caller->uid,
            .gid = caller->gid,
            .groups = caller->groups.items,
            .group_count = caller->groups.count,
        };
    return proxy_process_start(&setup->proxy, &settings);
}

int watch_setup_open(struct watch_setup *setup, const struct watch_config *config,
                     const struct watch_plan *plan, struct ruleset **ruleset,
                     death_handler *on_death, void *context)
{
    *setup = (struct watch_setup){config,       *plan,           .ruleset = take_ptr(*ruleset),
                                  .key.fd = -1, .key_store = -1, .proxy.link = -1};
    if (config->dry_run && !config_filters_in_kernel(config))
        return log_error(EINVAL, "--dry-run needs --enforce, and cannot go with --broker");
    if (sodium_init() < 0)
        return log_error(EIO, "cannot start libsodium");
    choose_names(setup);
    setup->directory = getcwd(NULL, 0) ?: xstrdup("/");
    /* These two read files once, which the analyser could not open. */
    cgroup_mount();
    tzset();
    if (config_filters_in_kernel(config))
        look_up_allowed_names(setup);

    int err = overwrite_check(config, NULL, (struct named_path){0});
    if (!err && watch_is_brokered(setup))
        err = start_proxy(setup);
    if (!err && !plan->lease_sources)
        err = inspector_new(&setup->inspector, on_death, context);
    err = err ?: open_files(setup) ?: open_key(setup) ?: open_sensor(setup) ?: open_control(setup);
    if (err || !config->enforce)
        return err;
    if (config_filters_in_kernel(config))
        setup->enforcer = enforcer_new(setup->sensor);
    return plan->command && config_blocks(config) ? relay_open(&setup->relay, plan->caller->uid)
                                                  : 0;
}

void watch_setup_close(struct watch_setup *setup)
{
    proxy_process_stop(&setup->proxy);
    sandbox_view_free(&setup->view);
    relay_free(&setup->relay);
    control_free(&setup->control);
    enforcer_free(&setup->enforcer);
    sensor_free(&setup->sensor);
    inspector_free(&setup->inspector);
    array_free(&setup->peers);
    rolling_free(&setup->rolling);
    learner_free(&setup->learner);
    output_links_close(&setup->links);
    key_file_close(&setup->key);
    close_fd(&setup->key_store);
    ruleset_free(&setup->ruleset);
    free(setup->directory);
    free(setup->sandbox);
}

void watch_setup_list_descriptors(const struct watch_setup *setup, fd_list *fds)
{
    *array_push(fds) = setup->key.fd;
    *array_push(fds) = setup->key_store;
    *array_push(fds) = setup->proxy.link;
    if (setup->control)
        *array_push(fds) = setup->control->fd;
    helper_list_descriptors(setup->links.helper, fds);
    relay_list_descriptors(&setup->relay, fds);
    setup->sensor->loader->list_descriptors(setup->sensor, fds);
}

static bool writes_to_standard_output(const struct watch_config *config)
{
    const struct output_files outputs = config_output_files(config);
    for (size_t i = 0; i < outputs.count; i++) {
        if (text_equal(outputs.items[i].path, "/dev/stdout") ||
            text_equal(outputs.items[i].path, "-"))
            return true;
    }
    return false;
}

void watch_setup_release_pipes(const struct watch_setup *setup)
{
    if (!setup->plan.command || config_blocks(setup->config))
        return;
    int last = writes_to_standard_output(setup->config) ? STDIN_FILENO : STDOUT_FILENO;
    _cleanup_close_ int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; nothing >= 0 && fd <= last; fd++) {
        struct stat status;
        if (!fstat(fd, &status) && S_ISFIFO(status.st_mode))
            dup2(nothing, fd);
    }
}
