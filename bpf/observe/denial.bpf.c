/* See denial.h. */
#include "observe/denial.h"

#include "enforce/denial.h"
#include "enforce/hold.h"
#include "lib/task.h"
#include "observe/describe.h"

__noinline int report_denial(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s)
        return 0;
    event_begin(s, EVENT_BLOCK);
    describe_channel(s, &s->op.target);
    u64 cookie = find_cookie(s);
    const struct denial *denial = cookie ? bpf_map_lookup_elem(&denials, &cookie) : NULL;
    if (!denial)
        return 0;
    s->event.write.channel.peer = denial->peer;
    s->event.write.error = s->op.result < 0 ? -s->op.result : 0;
    add_text(s, denial->name);
    bpf_map_delete_elem(&denials, &cookie);
    return emit(s, p, PRIORITY_NORMAL);
}

__noinline int deny_untracked(struct hook_scratch *s)
{
    if (!s)
        return 0;
    const struct task_struct *task = current_task();
    event_begin(s, EVENT_BLOCK);
    describe_channel(s, &s->op.target);
    return deny_socket(s, process_pid(task), process_start(task));
}
