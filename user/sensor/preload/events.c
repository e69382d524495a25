/* Checks each datagram, hands it to the handler of its type, and emits the events that result. */
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "sensor/preload/collector.h"

void emit_event(struct collector *collector, const struct preload_process *process,
                struct event event, struct event_payload payload)
{
    struct buffer *out = &collector->event;
    buffer_truncate(out, 0);
    buffer_extend(out, sizeof(event));
    for (size_t i = 0; i < ARRAY_SIZE(payload.text) && payload.text[i]; i++)
        buffer_add(out, payload.text[i], strlen(payload.text[i]) + 1);
    event.text_size = out->len - sizeof(event);
    if (payload.context_len)
        buffer_add(out, payload.context, payload.context_len);
    if (payload.len)
        buffer_add(out, payload.bytes, payload.len);

    event.data_size = payload.context_len + payload.len;
    event.time = clock_read(CLOCK_BOOTTIME);
    event.pid = event.key = process->pid;
    event.start = process->start;
    event.uid = process->uid;
    event.mark = process->mark;
    collector->handler(memcpy(out->data, &event, sizeof(event)), collector->context);
}

/* Each kind of blind spot is reported once for a program, but every unseen executable is named. */
void emit_blind_spot(struct collector *collector, struct preload_process *process,
                     enum blind_spot spot, const char *what)
{
    if (process->blind_spots & 1U << spot && spot != BLIND_EXECUTABLE)
        return;
    process->blind_spots |= 1U << spot;
    emit_event(collector, process, (struct event){.type = EVENT_BLIND, .blind_spot = spot},
               (struct event_payload){.text = {what}});
}

/* For messages whose text and data are already those of an event. */
static void pass_on(const struct preload_delivery *delivery, enum event_type type)
{
    const struct decoded_message *message = &delivery->message;
    emit_event(delivery->collector, delivery->process, (struct event){.type = type},
               (struct event_payload){.text = {message->text[0], message->text[1]},
                                      .bytes = message->data,
                                      .len = message->data_size});
}

static void on_getenv(struct preload_delivery *delivery)
{
    mark_process(delivery->collector, delivery->process);
    pass_on(delivery, EVENT_GETENV);
}

static void on_lookup(struct preload_delivery *delivery)
{
    pass_on(delivery, EVENT_LOOKUP);
}

static void on_name(struct preload_delivery *delivery)
{
    pass_on(delivery, EVENT_NAME);
}

static void on_exit_code(struct preload_delivery *delivery)
{
    delivery->process->status = W_EXITCODE(delivery->message.head.value, 0);
}

static void on_blind(struct preload_delivery *delivery)
{
    emit_blind_spot(delivery->collector, delivery->process, delivery->message.head.value,
                    delivery->message.text[0]);
}

static void (*const handlers[MESSAGE_TYPES])(struct preload_delivery *delivery) = {
    [MESSAGE_FORKED] = receive_forked,
    [MESSAGE_ARGS] = receive_args,
    [MESSAGE_EXEC] = receive_exec,
    [MESSAGE_EXIT] = on_exit_code,
    [MESSAGE_GETENV] = on_getenv,
    [MESSAGE_OPEN] = receive_open,
    [MESSAGE_READ] = receive_read,
    [MESSAGE_MEMORY] = receive_memory,
    [MESSAGE_LINK] = receive_link,
    [MESSAGE_TAKE] = receive_take,
    [MESSAGE_WRITE] = receive_write,
    [MESSAGE_RESULT] = receive_result,
    [MESSAGE_BIND] = receive_bind,
    [MESSAGE_PAIR] = receive_pair,
    [MESSAGE_CONNECTING] = receive_connecting,
    [MESSAGE_CONNECT] = receive_connect,
    [MESSAGE_ACCEPT] = receive_accept,
    [MESSAGE_REPLY] = receive_reply,
    [MESSAGE_LOOKUP] = on_lookup,
    [MESSAGE_NAME] = on_name,
    [MESSAGE_BLIND] = on_blind,
    [MESSAGE_INPUT] = receive_input,
    [MESSAGE_ARMED] = receive_armed,
};

/*
 * A refused message makes the verdict inconclusive, but only if it comes from a watched process.
 * Any other process may be able to write to the socket, and is ignored.
 */
static void refuse(struct collector *collector, pid_t sender, bool has_token)
{
    if (!has_token && !table_peek(collector->processes, KEY(sender)))
        return;
    collector->refused++;
    if (sender)
        emit_blind_spot(collector, process_find_or_add(collector, sender, 0), BLIND_SENSOR,
                        "it sent the collector a message that makes no sense");
}

/* What a relay reports was written by its parent, if that parent runs without the library. */
static struct preload_process *writer_behind(const struct collector *collector,
                                             struct preload_process *relay)
{
    struct preload_process *program = table_peek(collector->processes, KEY(relay->parent_pid));
    return program && program->unseen ? program : relay;
}

/*
 * gVisor gives no pid for a sender that has exited. The pid in the message is then believed, but
 * only if no such process exists.
 */
static pid_t departed_sender(const struct preload_message *head)
{
    pid_t claimed = MIN(head->pid, INT_MAX);
    return claimed && kill(claimed, 0) && errno == ESRCH ? claimed : 0;
}

void handle_datagram(struct collector *collector, const struct datagram *datagram)
{
    const struct ucred *sender = &datagram->sender;
    struct preload_delivery delivery = {.collector = collector};
    const struct preload_message *head = &delivery.message.head;
    int err = message_decode(&delivery.message, datagram->bytes, datagram->len);
    bool has_token = head->token == collector->runtime.token;
    pid_t pid = sender->pid ?: departed_sender(head);
    if (err || !has_token || !pid) {
        refuse(collector, pid, has_token);
        return;
    }

    delivery.same_namespace = head->pid == (u32)pid && !delivery.message.is_sandboxed;
    processes_note_sender(&delivery, pid);
    /*
     * The parent that a sender in an unknown PID namespace names means nothing here. Only /proc can
     * tell the parent, and only while the sender lives, so no message may wait any more.
     */
    if (!delivery.same_namespace && !delivery.message.is_sandboxed && !collector->wake_always) {
        collector->wake_always = true;
        control_write_word(&collector->runtime, offsetof(struct control_block, wake_always), true);
    }
    pid_t parent = process_named_by(&delivery, head->parent);
    delivery.process = process_find_or_add(collector, pid, parent);
    delivery.process->uid = sender->uid;
    if (head->flags & MESSAGE_RELAYED)
        delivery.process = writer_behind(collector, delivery.process);
    if (handlers[head->type])
        handlers[head->type](&delivery);
}
