#include "privsep/service.h"

#include <errno.h>
#include <pthread.h>

/* A request's type is its service's place in the list of offers, perhaps with this bit. */
#define NO_REPLY (1U << 31)

struct service_offer {
    service *serve;
    void *context;
};

static ARRAY(struct service_offer) offers;
static int supervisor = -1;
static pthread_mutex_t calling = PTHREAD_MUTEX_INITIALIZER;

void service_offer(service *serve, void *context)
{
    *array_push(&offers) = (struct service_offer){serve, context};
}

void services_withdraw(void)
{
    array_free(&offers);
}

int service_handle(int socket)
{
    _cleanup_(ipc_message_free) struct ipc_message request = {0}, reply = {0};
    int err = ipc_receive(socket, &request);
    uint32_t index = request.type & ~NO_REPLY;
    if (err || index >= offers.count)
        return err ?: -EPROTO;
    reply.result = offers.items[index].serve(&request, &reply, offers.items[index].context);
    return request.type & NO_REPLY ? 0 : ipc_send(socket, &reply);
}

void services_connect(int socket)
{
    supervisor = socket;
}

static int send_request(service *serve, const struct ipc_message *request, uint32_t flags)
{
    array_each(offer, &offers) {
        if (offer->serve != serve)
            continue;
        struct ipc_message numbered = *request;
        numbered.type = (offer - offers.items) | flags;
        return ipc_send(supervisor, &numbered);
    }
    return -ENOSYS;
}

int service_call(service *serve, void *context, const struct ipc_message *request,
                 struct ipc_message *reply)
{
    _cleanup_(ipc_message_free) struct ipc_message unwanted = {0};
    reply = reply ?: &unwanted;
    if (supervisor < 0)
        return serve(request, reply, context);

    pthread_mutex_lock(&calling);
    int err = send_request(serve, request, 0) ?: ipc_receive(supervisor, reply);
    pthread_mutex_unlock(&calling);
    return err ?: reply->result;
}

int service_call_for_fd(service *serve, void *context, const struct ipc_message *request)
{
    _cleanup_(ipc_message_free) struct ipc_message reply = {0};
    int result = service_call(serve, context, request, &reply);
    if (result < 0)
        return result;
    return reply.fd > 0 ? take_fd(reply.fd) : -EMFILE;
}

char *service_call_for_text(service *serve, void *context, const struct ipc_message *request)
{
    _cleanup_(ipc_message_free) struct ipc_message reply = {0};
    if (service_call(serve, context, request, &reply) < 0)
        return NULL;
    return xstrdup(buffer_text(&reply.data));
}

void service_post(service *serve, void *context, const struct ipc_message *request)
{
    if (supervisor < 0)
        service_call(serve, context, request, NULL);
    else
        send_request(serve, request, NO_REPLY);
}

int service_reply_fd(struct ipc_message *reply, int fd)
{
    reply->fd = MAX(fd, 0);
    return MIN(fd, 0);
}

int service_reply_text(struct ipc_message *reply, char *text)
{
    if (!text)
        return -ENOENT;
    buffer_add_text(&reply->data, text);
    free(text);
    return 0;
}
