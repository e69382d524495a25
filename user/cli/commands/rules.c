/* `credtrace rules`: checks rule files, or lists the rules in force. */
#include <stdio.h>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "pipeline/common/ruleset.h"

static void print_row(const char *name, const char *class, const char *text)
{
    _cleanup_free_ char *row = xformat("  %-30s %-9s %s", name, class, text ?: "");
    _cleanup_(buffer_free) struct buffer escaped = {0};
    text_escape_terminal(&escaped, row);
    puts(buffer_text(&escaped));
}

static const char *home_of(const struct credential_kind *kind)
{
    if (kind->signs)
        return "signs";
    return kind->homes.count ? "has home" : "";
}

static void print_kind(const struct credential_kind *kind)
{
    print_row(kind->kind, home_of(kind), kind->title);
    array_each(file, &kind->files) {
        _cleanup_free_ char *variable = file->path ? NULL : xformat("$%s", file->variable);
        print_row("", "file", file->path ?: variable);
    }
}

static void print_grants(const struct rules *rules)
{
    if (rules->grants.count)
        puts("\nGrants:");
    array_each(grant, &rules->grants)
        print_row(grant->host_texts.items[0], "", grant->json);

    puts("\nProfiles:");
    _cleanup_(strings_free) struct strings names = {0};
    rules_list_profiles(&names);
    array_each(name, &names) {
        _cleanup_(json_free) cJSON *profile = cJSON_Parse(rules_profile(*name));
        print_row(*name, "", json_get_text(profile, "description"));
    }
}

static void list(const struct rules *rules)
{
    puts("Rules:");
    array_each(rule, &rules->rules)
        print_row(rule->id, rule->enabled ? severity_name(rule->severity) : "disabled",
                  rule->title);
    puts("\nCredentials:");
    array_each(kind, &rules->credentials)
        print_kind(kind);
    if (rules->exceptions.count)
        puts("\nExceptions:");
    array_each(exception, &rules->exceptions) {
        bool expired = exception->expires < clock_read(CLOCK_REALTIME);
        print_row(exception->reason ?: "", expired ? "expired" : "active", NULL);
    }
    if (rules->allow_anywhere.count)
        puts("\nAllowed:");
    array_each(host, &rules->allow_text)
        print_row(*host, "", NULL);
    array_each(allowlist, &rules->container_allowlists) {
        _cleanup_(strings_free) struct strings hosts = {0};
        hosts_format(&allowlist->hosts, &hosts);
        array_each(host, &hosts)
            print_row(*host, "only for", allowlist->selector);
    }
    print_grants(rules);
}

static int check_or_list(struct watch_config *config, int count, char **operands)
{
    bool listing = text_equal(operands[0], "list");
    if (!listing && !text_equal(operands[0], "check"))
        return log_error(EINVAL, "expected 'rules check' or 'rules list'");
    for (int i = 1; i < count; i++)
        strings_add(&config->rules.paths, operands[i]);

    _cleanup_(ruleset_free) struct ruleset *set = NULL;
    int err = ruleset_new(&set, &config->rules, NULL);
    if (err)
        return err;
    if (listing)
        list(set->rules);
    else
        printf("ok: %zu rules, %zu kinds of credential and %zu exceptions, from the built-in "
               "rules and %zu file%s\n",
               set->rules->rules.count, set->rules->credentials.count, set->rules->exceptions.count,
               set->files, set->files == 1 ? "" : "s");
    return 0;
}

const struct command rules_command = {
    .name = "rules",
    .operands = "check|list [FILE|DIR...]",
    .summary = "check rule files, or list the rules in force",
    .description = "Loads the built-in rules and the given files as a watch would. 'check' names "
                   "the file, place and cause of an error, and then exits 125. 'list' shows every "
                   "rule, kind of credential, credential file, exception, allowed destination, "
                   "grant and profile.",
    .examples = {{"Before reloading the service", "credtrace rules check /etc/credtrace/rules.d"},
                 {"See what is built in", "credtrace rules list"},
                 {"See what a profile grants", "credtrace rules list --profile claude"}},
    .options = {rule_options},
    .run = check_or_list,
};
