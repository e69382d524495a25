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
    const struct output_options *output = &setup->config->output;
    const char *const paths[] = {output->json, output->log, output->markdown,
                                 setup->config->record};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        if (text_equal(paths[i], path))
            return OUTFILE_KEEP_OPEN;
    }
    bool is_saved_trace = setup->rolling && rolling_may_save_to(setup->rolling, path);
    return is_saved_trace ? OUTFILE_OPEN : OUTFILE_REFUSE;
}

void services_offer_all(struct watch_setup *setup)
{
    /* To read what watched code reads. */
    untrusted_offer_services();
    user_files_offer_services();
    proc_offer_services();
    cgroup_offer_services();

    /* To write the outputs that the user has named, and no other file. */
    outfile_offer_service(permit_output, setup);
    learner_offer_service(setup->learner);
    if (setup->rolling)
        rolling_offer_service(setup->rolling);
    if (setup->links.syslog.transport == SYSLOG_LOCAL)
        syslog_offer_service(setup->links.syslog.host);
}
