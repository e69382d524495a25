#include "observe/connections/senders.h"

#define SENDERS_MAX TASKS_MAX

struct senders {
    const struct tasks *tasks;
    struct table *by_pid;
};

struct socket_owners {
    size_t living;
    size_t connections;
};

static void free_if_unused(struct socket_owners *owners)
{
    if (!owners->living && !owners->connections)
        free(owners);
}

static void free_sender(void *value)
{
    struct sending_process *sender = value;
    if (sender->owners) {
        sender->owners->living--;
        free_if_unused(sender->owners);
    }
    encryptor_free(&sender->encryptor);
    free(sender);
}

struct senders *senders_new(const struct tasks *tasks)
{
    struct senders *senders = xalloc(sizeof(*senders));
    senders->tasks = tasks;
    senders->by_pid = table_new(SENDERS_MAX, free_sender);
    return senders;
}

void senders_free(struct senders **senders)
{
    struct senders *taken = take_ptr(*senders);
    if (!taken)
        return;
    table_free(&taken->by_pid);
    free(taken);
}

struct sending_process *senders_find(struct senders *senders, struct process_id id)
{
    struct sending_process *sender = table_get(senders->by_pid, KEY(id.pid));
    return sender && sender->id.start == id.start ? sender : NULL;
}

struct sending_process *senders_add(struct senders *senders, struct process_id id)
{
    struct sending_process *sender = senders_find(senders, id);
    if (sender || !tasks_find(senders->tasks, id))
        return sender;
    sender = xalloc(sizeof(*sender));
    sender->id = id;
    return table_put(senders->by_pid, KEY(id.pid), sender);
}

void senders_remove(struct senders *senders, struct process_id id)
{
    table_remove(senders->by_pid, KEY(id.pid));
}

void senders_fork(struct senders *senders, struct process_id parent, struct process_id child)
{
    const struct sending_process *forker = senders_find(senders, parent);
    struct socket_owners *owners = forker && parent.pid != child.pid ? forker->owners : NULL;
    struct sending_process *heir = owners ? senders_add(senders, child) : NULL;
    if (heir && !heir->owners) {
        heir->owners = owners;
        owners->living++;
    }
}

struct socket_owners *socket_owners_hold(struct sending_process *sender)
{
    if (!sender->owners) {
        sender->owners = xalloc(sizeof(*sender->owners));
        sender->owners->living = 1;
    }
    sender->owners->connections++;
    return sender->owners;
}

void socket_owners_release(struct socket_owners **owners)
{
    struct socket_owners *taken = take_ptr(*owners);
    if (!taken)
        return;
    taken->connections--;
    free_if_unused(taken);
}

bool socket_owners_have_exited(const struct socket_owners *owners)
{
    return !owners->living;
}
