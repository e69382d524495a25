#include "broker/lease/valkey.h"

#include <sodium.h>
#include <utlist.h>

#include "base/text.h"
#include "broker/http/http.h"
#include "broker/http/io/transport.h"
#include "broker/net/dial.h"

/* Counted in ticks, so that a stall of the proxy's own is not blamed on the server. */
#define SILENT_TICKS_MAX 8

struct valkey_call {
    valkey_handler *handler;
    void *context;
    bool is_greeting; /* AUTH or SELECT */
    struct valkey_call *prev, *next;
};

struct valkey {
    const struct store_address *address;
    struct dialer *dialer;
    struct broker_session own; /* so that its transport is not among those of clients */
    struct dial *dial;
    struct peer_transport *transport;
    redisReader *reader;
    struct buffer unsent; /* while it dials */
    struct valkey_call *calls;
    unsigned silent_ticks;
    uint64_t epoch;
};

struct valkey *valkey_new(struct broker_session *root, const struct store_address *address)
{
    struct valkey *valkey = xalloc(sizeof(*valkey));
    *valkey = (struct valkey){address, root->dialer, .own = {.events = root->events}};
    valkey->own.transports = transports_new(&valkey->own);
    randombytes_buf(&valkey->epoch, sizeof(valkey->epoch));
    return valkey;
}

uint64_t valkey_epoch(const struct valkey *valkey)
{
    return valkey->epoch;
}

/* A handler may call again, and then begins a new connection. */
static void disconnect(struct valkey *valkey, const char *cause)
{
    _cleanup_free_ char *problem =
        xformat("The store at %s fails: %s", valkey->address->name, cause);
    struct valkey_call *calls = take_ptr(valkey->calls);
    dial_cancel(&valkey->dial);
    transport_close(&valkey->transport, ENDING_ABORT);
    if (valkey->reader)
        redisReaderFree(take_ptr(valkey->reader));
    buffer_free(&valkey->unsent);
    valkey->silent_ticks = 0;
    valkey->epoch++;
    for (struct valkey_call *next; calls; calls = next) {
        next = calls->next;
        if (calls->handler)
            calls->handler(NULL, problem, calls->context);
        free(calls);
    }
}

/*
 * Any error ends the connection: a server that has become a replica, or is out of memory, cannot
 * keep a quota. Only the error's code is shown, since its text may quote the command.
 */
static void take_reply(struct valkey *valkey, const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_ERROR || !valkey->calls) {
        const char *code = reply->type == REDIS_REPLY_ERROR ? reply->str : "";
        bool is_greeting = valkey->calls && valkey->calls->is_greeting;
        _cleanup_free_ char *cause =
            xformat("it answered %swith the error %.*s.",
                    is_greeting ? "the password or the database's number " : "",
                    (int)strspn(code, UPPER), code);
        disconnect(valkey, cause);
        return;
    }
    _cleanup_free_ struct valkey_call *call = valkey->calls;
    DL_DELETE(valkey->calls, call);
    valkey->silent_ticks = 0;
    if (call->handler)
        call->handler(reply, NULL, call->context);
}

static size_t receive(struct peer_transport *transport, struct slice bytes)
{
    struct valkey *valkey = transport->owner;
    redisReaderFeed(valkey->reader, bytes.data, bytes.len);
    while (valkey->transport == transport) {
        void *reply = NULL;
        if (redisReaderGetReply(valkey->reader, &reply) != REDIS_OK)
            disconnect(valkey, "it does not speak the protocol of Valkey and Redis.");
        if (!reply)
            break;
        take_reply(valkey, reply);
        freeReplyObject(reply);
    }
    return bytes.len;
}

static void advance(struct peer_transport *transport)
{
    if (transport->at_end)
        disconnect(transport->owner, "it closed the connection.");
}

static void fail(struct peer_transport *transport, _unused_ int err)
{
    disconnect(transport->owner, "the connection broke.");
}

static void on_dialled(const struct dialled *dialled, const struct refusal *failure, void *context)
{
    static const struct transport_handlers handlers = {receive, advance, fail};

    struct valkey *valkey = context;
    valkey->dial = NULL;
    if (!dialled) {
        disconnect(valkey, failure->sentence);
        return;
    }
    valkey->reader = require_memory(redisReaderCreate());
    valkey->transport = transport_new(valkey->own.transports, dialled->socket, dialled->tls);
    transport_hand_over(valkey->transport, &handlers, valkey);
    byte_queue_add(&valkey->transport->output, slice_of_buffer(&valkey->unsent));
    buffer_free(&valkey->unsent);
}

static void send_command(struct valkey *valkey, const char **words, size_t count,
                         valkey_handler *handler, void *context)
{
    char *command;
    long long len = redisFormatCommandArgv(&command, (int)count, words, NULL);
    require_memory(len < 0 ? NULL : command);
    if (valkey->transport) {
        byte_queue_add(&valkey->transport->output, (struct slice){command, len});
        transport_wake(valkey->transport);
    } else {
        buffer_add(&valkey->unsent, command, len);
    }
    explicit_bzero(command, len);
    redisFreeCommand(command);

    struct valkey_call *call = xalloc(sizeof(*call));
    *call = (struct valkey_call){handler, .context = context};
    DL_APPEND(valkey->calls, call);
}

static void begin_connection(struct valkey *valkey)
{
    const struct store_address *address = valkey->address;
    const char *user = address->user.len ? address->user.data : "default";
    if (address->password.len)
        send_command(valkey, (const char *[]){"AUTH", user, address->password.data}, 3, NULL, NULL);
    if (!text_equal(address->database, "0"))
        send_command(valkey, (const char *[]){"SELECT", address->database}, 2, NULL, NULL);
    for (struct valkey_call *call = valkey->calls; call; call = call->next)
        call->is_greeting = true;
    const struct route route = {address->host, .port = address->port, .tls = address->tls};
    valkey->dial = dial_start(valkey->dialer, &route, DIAL_STORE, on_dialled, valkey);
}

void valkey_eval(struct valkey *valkey, const char *script, const char *key,
                 const struct strings *arguments, valkey_handler *handler, void *context)
{
    if (!valkey->transport && !valkey->dial)
        begin_connection(valkey);
    const char *start[] = {"EVAL", script, "1", key};
    size_t count = ARRAY_SIZE(start) + arguments->count;
    _cleanup_free_ const char **words = xalloc(count * sizeof(*words));
    for (size_t i = 0; i < count; i++)
        words[i] = i < ARRAY_SIZE(start) ? start[i] : arguments->items[i - ARRAY_SIZE(start)];
    send_command(valkey, words, count, handler, context);
}

void valkey_tick(struct valkey *valkey)
{
    if (valkey->calls && ++valkey->silent_ticks > SILENT_TICKS_MAX)
        disconnect(valkey, "it does not answer.");
}
