/* See getenv.h. */
#include "observe/getenv.h"

#include "lib/event.h"
#include "lib/task.h"

/*
 * Reports a variable that holds a secret, and also the variable that is asked for after it. From a
 * name's neighbours, user space can tell picking one variable from going through them all. Returns
 * false if the name is not paged in.
 */
__noinline bool report_getenv(struct hook_scratch *s, struct tracked_process *p, u64 address)
{
    if (!s || !p)
        return false;
    union variable_name *name = SCRATCH_LOCAL(s, union variable_name);
    *name = (union variable_name){};
    if (bpf_probe_read_user_str(name->text, VARIABLE_NAME_MAX, (const void *)address) < 0)
        return false;
    u64 key = variable_key(name);
    if (key == variable_key(&p->last_variable))
        return true;

    bool watched = bpf_map_lookup_elem(&watched_names, &key);
    if (watched || p->last_variable_watched) {
        event_begin(s, EVENT_GETENV);
        add_text(s, p->last_variable.text);
        add_text(s, name->text);
        if (watched)
            emit_marking(s, p, FRESH_MARK);
        else
            emit(s, p, PRIORITY_NORMAL);
    }
    p->last_variable = *name;
    p->last_variable_watched = watched;
    return true;
}

__noinline int retry_getenv(struct hook_scratch *s, struct tracked_process *p)
{
    if (!p)
        return 0;
    u32 caller = p->unread_variable_thread;
    if (!report_getenv(s, p, p->unread_variable) && caller) {
        /* Another thread's getenv() may not have come as far as reading the name. */
        if (caller != current_thread())
            return 0;
        count_loss(LOSS_UNREADABLE);
    }
    p->unread_variable = 0;
    return 0;
}

__noinline int observe_getenv(struct hook_scratch *s, struct tracked_process *p, u64 name)
{
    if (!p)
        return 0;
    catch_up_on_getenv(s, p);
    if (report_getenv(s, p, name))
        return 0;
    /* There is room for one unread name. Threads that ask for the same one lose nothing. */
    if (p->unread_variable && p->unread_variable != name)
        count_loss(LOSS_UNREADABLE);
    p->unread_variable_thread = current_thread();
    p->unread_variable = name;
    return 0;
}
