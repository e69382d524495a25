#include "pipeline/analyser/requests.h"

#include <unistd.h>

#include "base/text.h"
#include "pipeline/analyser/leasing.h"

static cJSON *describe(const struct watch *watch, const char *sandbox, bool revokes)
{
    cJSON *reply = cJSON_CreateObject();
    if (revokes && text_equal(sandbox, watch->setup->sandbox) && watch->brokering) {
        int closed = brokering_revoke(watch->brokering);
        if (closed >= 0)
            cJSON_AddNumberToObject(reply, "closed", closed);
    }
    cJSON_AddBoolToObject(reply, "job", watch->setup->plan.job);
    if (watch->setup->sandbox)
        cJSON_AddStringToObject(reply, "id", watch->setup->sandbox);
    /* One sandbox for the whole watch has the watch's cgroup, or none of its own. */
    const char *cgroup = watch->setup->sandbox ? watch->setup->plan.cgroup ?: "" : NULL;
    if (sandbox)
        cJSON_AddItemToObject(reply, "sandbox",
                              live_sandboxes_describe(watch->live, sandbox, cgroup, watch->engine));
    return reply;
}

void requests_serve_one(struct watch *watch)
{
    struct control *control = watch->setup->control;
    _cleanup_(json_free) cJSON *request = NULL;
    _cleanup_close_ int connection = control_accept(control, &request);
    if (connection < 0)
        return;
    const char *ask = json_get_text(request, "ask");
    if (watch->leasing) {
        leasing_forward(watch->leasing, take_fd(connection), request);
    } else if (text_equal(ask, "stop") && watch->setup->plan.job && control->stopper < 0) {
        control->stopper = take_fd(connection);
    } else if (text_equal(ask, "describe") || text_equal(ask, "revoke")) {
        _cleanup_(json_free) cJSON *reply =
            describe(watch, json_get_text(request, "sandbox"), text_equal(ask, "revoke"));
        control_send(connection, reply);
    }
}
