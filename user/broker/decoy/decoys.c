#include "broker/decoy/decoys.h"

#include "base/text.h"
#include "broker/decoy/announce.h"
#include "broker/decoy/assign.h"
#include "broker/decoy/pass.h"
#include "broker/decoy/rotation.h"
#include "broker/decoy/show.h"
#include "broker/decoy/tracked.h"

struct decoys {
    struct holdings holdings;
    struct discovery_listener listener;
    struct strings passed_paths;
    struct rotation *rotation;
};

static void on_secret(const struct finding *finding, const char *origin, void *context)
{
    struct decoys *decoys = context;
    holdings_add_secret(&decoys->holdings, finding, origin);
}

static void on_file(const struct searched_file *file, void *context)
{
    struct decoys *decoys = context;
    holdings_add_file(&decoys->holdings, file);
}

static bool is_passed(const char *origin, void *context)
{
    const struct decoys *decoys = context;
    return text_starts_with(origin, "file:") &&
           path_is_within_any(origin + strlen("file:"), &decoys->passed_paths);
}

struct decoys *decoys_new(const struct decoy_options *options)
{
    struct decoys *decoys = xalloc(sizeof(*decoys));
    holdings_init(&decoys->holdings, options);
    decoys->listener = (struct discovery_listener){on_secret, on_file, is_passed, decoys};
    observer_listen(options->observer, &decoys->listener);
    return decoys;
}

void decoys_free(struct decoys **decoys)
{
    struct decoys *taken = take_ptr(*decoys);
    if (!taken)
        return;
    observer_listen(taken->holdings.options.observer, NULL);
    broker_link_handle(taken->holdings.options.link, RECORD_ISSUED, NULL, NULL);
    rotation_free(&taken->rotation);
    holdings_free(&taken->holdings);
    strings_free(&taken->passed_paths);
    free(taken);
}

int decoys_issue(struct decoys *decoys, struct sandbox_view *view)
{
    struct holdings *holdings = &decoys->holdings;
    int err = pass_apply(holdings, &decoys->passed_paths);
    if (err)
        return err;
    assign_decoys(holdings);
    err = show_decoys(holdings, view);
    if (err)
        return err;

    decoys->rotation = rotation_new(holdings);
    broker_link_handle(holdings->options.link, RECORD_ISSUED, rotation_on_issued, decoys->rotation);
    broker_link_send(holdings->options.link, RECORD_READY, (struct slice){0}, (struct slice){0});
    announce_holdings(holdings);
    warn_of_tracked_files(holdings, view);
    array_each(held, &holdings->texts)
        buffer_free(&held->text);
    return 0;
}

void decoys_tick(struct decoys *decoys)
{
    if (decoys && decoys->rotation)
        rotation_follow_files(decoys->rotation);
}
