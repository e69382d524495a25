#include "pipeline/supervisor/services.h"

#include "base/text.h"
#include "system/cgroup.h"
#include "system/outfile.h"
#include "system/proc.h"
#include "system/untrusted.h"
#include "system/user_files.h"

static enum outfile_permission permit_output(const char *path, const void *context)
{
    const struct watch_setup *setup = context;
    const struct output_files outputs = config_output_files(setup->config);
    for (size_t i = 0; i < outputs.count; i++) {
        if (text_equal(outputs.items[i].path, path))
            return OUTFILE_KEEP_OPEN;
    }
    if (text_equal(setup->config->output.markdown, path))
        return OUTFILE_KEEP_OPEN;
    bool is_saved_trace = setup->rolling && rolling_may_save_to(setup->rolling, path);
    return is_saved_trace ? OUTFILE_OPEN : OUTFILE_REFUSE;
}

void services_offer_all(struct watch_setup *setup)
{
    /* To read what watched code reads. That of `credtrace broker` is on other machines. */
    if (!setup->plan.lease_sources) {
        untrusted_offer_services();
        user_files_offer_services();
        proc_offer_services();
        cgroup_offer_services();
    }

    if (setup->config->broker) {
        sandbox_view_offer_service(&setup->view);
        /* Each credential file that the command could read needs a decoy. */
        user_files_use_groups(setup->plan.caller->groups.items, setup->plan.caller->groups.count);
        user_files_offer_updates(); /* to save a rotated token where the old one was */
    }

    /* To write the outputs that the user has named, and no other file. */
    outfile_offer_service(permit_output, setup);
    learner_offer_service(setup->learner);
    if (setup->rolling)
        rolling_offer_service(setup->rolling);
    if (setup->links.syslog.transport == SYSLOG_LOCAL)
        syslog_offer_service(setup->links.syslog.host);
}
