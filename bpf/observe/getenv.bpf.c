/* Calls of getenv(). */
#include "hooks/arch.h"
#include "lib/task.h"

/*
 * Reports the variables that hold secrets, and the one asked for next: with its neighbours, user
 * space can tell picking one out from going through them all.
 */
__noinline int report_getenv(struct work *w, struct process *p)
{
    if (!w || !p)
        return 0;

    w->variable = (union variable_name){};
    if (bpf_probe_read_user_str(w->variable.text, VARIABLE_NAME_MAX, (void *)p->unread_variable) <
        0)
        return 0;
    p->unread_variable = 0;
    u64 key = variable_key(&w->variable);
    if (key == variable_key(&p->last_variable))
        return 0;

    bool watched = bpf_map_lookup_elem(&watched_names, &key);
    if (watched || p->last_variable_watched) {
        event_begin(w, EVENT_GETENV);
        add_text(w, p->last_variable.text);
        add_text(w, w->variable.text);
        if (watched)
            emit_marking(w, p, 0);
        else
            emit(w, p, PRIORITY_NORMAL);
    }
    p->last_variable = w->variable;
    p->last_variable_watched = watched;
    return 0;
}

SEC("uprobe")
int on_getenv(struct pt_regs *regs)
{
    struct process *p = watched_process();
    _released_ struct work *w = p ? work_acquire() : NULL;
    if (!w)
        return 0;
    catch_up_on_getenv(w, p);
    p->unread_variable = C_ARG0(regs);
    report_getenv(w, p);
    return 0;
}
