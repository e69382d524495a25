/* `credtrace lease`: asks a broker for a lease, and prints the sandbox's variables. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"
#include "base/log.h"
#include "base/text.h"
#include "broker/lease/records.h"
#include "broker/net/certificates.h"
#include "cli/brokers.h"
#include "cli/command.h"
#include "learn/rule_text.h"
#include "pipeline/common/control.h"
#include "system/outfile.h"

#define CA_FILE_MAX (1 << 20)

static struct {
    struct strings networks;
    struct strings grants;
    uint64_t duration;
    const char *ca_file;
    const char *ca_inside;
} options;

static const char *option_network(void *target, const char *value)
{
    _cleanup_(hosts_free) struct hosts hosts = {0};
    if (hosts_add(&hosts, value) || hosts.items[0].name || hosts.items[0].port)
        return "expected an address or a network, such as 10.0.3.7 or 10.0.3.0/24";
    if (text_ends_with(value, "/0"))
        log_warning("--from %s lets a stolen lease work from anywhere", value);
    return option_list(target, value);
}

static const char *option_lifetime(void *target, const char *value)
{
    const char *problem = option_duration(target, value);
    return problem || *(uint64_t *)target >= SECOND ? problem : "expected at least 1s";
}

/* The path is printed as a variable's value, on a line of its own. */
static const char *option_path_inside(void *target, const char *value)
{
    return *value != '/' || strpbrk(value, "\r\n") ? "expected an absolute path, on one line"
                                                   : option_text(target, value);
}

/* The broker's own file of that name is an easy one to give by mistake. */
static bool holds_private_key(const char *path)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode) &&
           !buffer_read_file(&text, path, CA_FILE_MAX) &&
           strstr(buffer_text(&text), "PRIVATE KEY-----");
}

static void print_variables(const cJSON *reply)
{
    _cleanup_(strings_free) struct strings variables = {0};
    json_get_texts(reply, "variables", &variables);
    array_each(variable, &variables)
        puts(*variable);
    _cleanup_free_ char *path = xstrdup(options.ca_inside) ?: realpath(options.ca_file, NULL);
    for (const struct ca_variable *variable = ca_variables; path && variable->name; variable++)
        printf("%s=%s\n", variable->name, path);
}

static int check_options(int count, char **operands)
{
    if (count != 1 || !options.networks.count || !options.duration || !options.ca_file)
        return log_error(EINVAL, "lease needs one ID, --from, --for and --ca-file; see 'credtrace "
                                 "lease --help'");
    if (!lease_id_is_valid(operands[0]))
        return log_error(EINVAL, "a lease's ID has at most %d letters, digits, '-', '_' and '.'",
                         LEASE_ID_MAX);
    if (holds_private_key(options.ca_file))
        return log_error(EEXIST, "--ca-file names a file to write, and %s holds a private key",
                         options.ca_file);
    return 0;
}

static int give_lease(const char *directory, const char *id)
{
    _cleanup_(outfile_free) struct outfile *ca_file = NULL;
    int err = outfile_prepare(&ca_file, options.ca_file, 0644);
    if (err)
        return log_errno(err, "cannot write %s", options.ca_file);

    _cleanup_(json_free) cJSON *request = control_request_new("lease", id), *reply = NULL;
    uint64_t milliseconds = options.duration / MILLISECOND;
    cJSON_AddNumberToObject(request, "for_ms", milliseconds);
    add_array(request, "from", &options.networks);
    add_array(request, "grants", &options.grants);
    err = brokers_ask_one(directory, request, &reply);
    if (err)
        return err;

    const char *authorities = json_get_text(reply, "authorities") ?: "";
    err = outfile_replace(ca_file, authorities, strlen(authorities));
    if (!err)
        print_variables(reply);
    /* Nobody could use the lease, and its id would stay taken. */
    if (err || fflush(stdout))
        brokers_end_lease(directory, id);
    return err ? log_errno(err, "cannot write %s", options.ca_file) : 0;
}

static int lease(struct watch_config *config, int count, char **operands)
{
    int err = check_options(count, operands) ?: give_lease(config->runtime_directory, operands[0]);
    strings_free(&options.networks);
    strings_free(&options.grants);
    return err;
}

static const struct option_spec own_options[] = {
    {"from", "CIDR", "the sandbox's address or network; may be repeated", option_network,
     &options.networks},
    {"for", "TIME", "how long the lease lasts, such as 30m or 8h", option_lifetime,
     &options.duration},
    {"grant", "NAME", "add the grants of this name to those that have none; may be repeated",
     option_list, &options.grants},
    {"ca-file", "FILE", "write the CA that the sandbox must trust", option_text, &options.ca_file},
    {"ca-inside", "PATH", "where the sandbox will find that file, if not at the same path",
     option_path_inside, &options.ca_inside},
    {0},
};

const struct command lease_command = {
    .name = "lease",
    .operands = "ID",
    .summary = "let one sandbox use a running broker",
    .description = "Prints NAME=value lines for one sandbox's environment: the proxy's URL with a "
                   "password of its own, a decoy for each granted credential, and the variables "
                   "that name the CA. They are worth nothing from another address, after the "
                   "time is up, or after 'credtrace revoke ID'.",
    .examples =
        {{"For one job",
          "sudo credtrace lease job-17 --from 10.0.3.7 --for 1h --ca-file ca.pem >job.env"}},
    .options = {own_options, control_options},
    .run = lease,
};
