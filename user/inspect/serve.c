/* The main loop of the inspector's process, which answers the requests in protocol.h. */
#include <malloc.h>
#include <unistd.h>

#include "inspect/inspector.h"
#include "inspect/protocol.h"
#include "privsep/ipc.h"
#include "privsep/worker.h"

static void add_hooks(struct buffer *out, int fd)
{
    struct hook_sites sites = {0};
    binary_find_hooks(fd, &sites);
    array_each(site, &sites)
        buffer_add(out, site, sizeof(*site));
    array_free(&sites);
}

static int answer_one(void)
{
    _cleanup_(ipc_message_free) struct ipc_message request = {0}, reply = {0};
    int err = ipc_receive(WORKER_SOCKET, &request);
    if (err)
        return err;
    if (request.type == INSPECT_HOOKS)
        add_hooks(&reply.data, request.fd);
    else
        buffer_add_text(&reply.data, binary_obstacle(request.fd, request.numbers[0]) ?: "");
    return ipc_send(WORKER_SOCKET, &reply);
}

void inspector_serve_if_asked(void)
{
    if (!worker_is_running_as(INSPECTOR_NAME))
        return;
    worker_begin(CONFINE_INSPECTOR, INSPECTOR_NAME);
    while (!answer_one())
        malloc_trim(0);
    _exit(0);
}
