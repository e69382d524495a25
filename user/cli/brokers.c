#include "cli/brokers.h"

#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "pipeline/common/control.h"

struct broker {
    char *socket;
    char *store;
};

typedef ARRAY(struct broker) broker_list;

static void brokers_free(broker_list *brokers)
{
    array_each(broker, brokers) {
        free(broker->socket);
        free(broker->store);
    }
    array_free(brokers);
}

/* The directory also has the sockets of other watches, and of those that were killed. */
static int find_brokers(const char *directory, broker_list *brokers)
{
    _cleanup_(strings_free) struct strings sockets = {0};
    _cleanup_(json_free) cJSON *request = control_request_new("leases", NULL);
    int err = control_list(directory, &sockets);
    array_each(socket, &sockets) {
        _cleanup_(json_free) cJSON *reply = NULL;
        control_ask_anyone(*socket, request, &reply);
        const char *store = json_get_text(reply, "store");
        if (store)
            *array_push(brokers) = (struct broker){xstrdup(*socket), xstrdup(store)};
    }
    return err;
}

bool brokers_listen_in(const char *directory)
{
    _cleanup_(brokers_free) broker_list brokers = {0};
    return !find_brokers(directory, &brokers) && brokers.count;
}

static int ask(const struct broker *broker, const cJSON *request, cJSON **reply)
{
    int err = control_ask_anyone(broker->socket, request, reply);
    if (err)
        return log_errno(err, "the broker at %s did not answer", broker->socket);
    const char *problem = json_get_text(*reply, "problem");
    return problem ? log_error(EINVAL, "%s", problem) : 0;
}

int brokers_ask_one(const char *directory, const cJSON *request, cJSON **reply)
{
    _cleanup_(brokers_free) broker_list brokers = {0};
    int err = find_brokers(directory, &brokers);
    if (err)
        return err;
    if (!brokers.count)
        return log_error(ESRCH,
                         "no broker listens in %s: start 'credtrace broker', or give its "
                         "--runtime-dir%s",
                         directory, geteuid() ? ", or use sudo" : "");
    array_each(broker, &brokers) {
        if (!text_equal(broker->store, brokers.items[0].store))
            return log_error(EINVAL,
                             "the brokers in %s keep their leases apart: give each a "
                             "--runtime-dir of its own",
                             directory);
    }
    return ask(&brokers.items[0], request, reply);
}

int brokers_end_lease(const char *directory, const char *id)
{
    _cleanup_(brokers_free) broker_list brokers = {0};
    _cleanup_(json_free) cJSON *request = control_request_new("end_lease", id);
    int err = find_brokers(directory, &brokers), closed = -ESRCH;
    array_each(broker, &brokers) {
        _cleanup_(json_free) cJSON *reply = NULL;
        err = ask(broker, request, &reply) ?: err;
        if (json_get(reply, "closed"))
            closed = MAX(closed, 0) + (int)json_get_number(reply, "closed");
    }
    return err ?: closed;
}
