/* Processes that were there before a monitor, as /proc describes them. */
#include "observe/tasks/task.h"
#include "system/cgroup.h"
#include "system/proc.h"

#define PROC_FILE_MAX ((size_t)2 << 20)

void task_describe_from_proc(struct task *task, const struct actor *actor)
{
    pid_t pid = (pid_t)actor->id.pid;
    struct program_start start = {.unseen = true};
    struct proc_stat own, parent;
    if (!proc_stat(pid, &own) || own.start != actor->id.start)
        return;
    if (proc_stat(own.parent, &parent))
        start.parent = (struct process_id){own.parent, parent.start};

    _cleanup_free_ char *executable = proc_link(pid, "exe");
    _cleanup_free_ char *directory = proc_link(pid, "cwd");
    if (!executable || !proc_effective_uid(pid, &start.uid))
        return;

    _cleanup_(buffer_free) struct buffer args = {0};
    _cleanup_(buffer_free) struct buffer environment = {0};
    proc_read(pid, "cmdline", &args, PROC_FILE_MAX);
    proc_read(pid, "environ", &environment, PROC_FILE_MAX);
    start.cgroup = cgroup_id_of_process(pid);
    start.executable = executable;
    start.directory = directory ?: "/";
    start.args = buffer_text(&args);
    start.args_len = whole_strings(args.data, args.len);
    start.environment = buffer_text(&environment);
    start.environment_len = whole_strings(environment.data, environment.len);
    task_start_program(task, actor, &start);
}

static void survey_process(struct tasks *tasks, pid_t pid)
{
    const struct observer_shared *shared = tasks->shared;
    struct proc_stat stat;
    if (shared->sensor->interest->adopt(shared->sensor, pid) || !proc_stat(pid, &stat))
        return;
    struct actor actor = {.shared = shared, .id = {pid, stat.start}};
    /* A kernel thread has no executable. */
    _cleanup_free_ char *executable = proc_link(pid, "exe");
    actor.sandbox = executable ? sandboxes_of_process(tasks->sandboxes, pid) : NULL;
    if (actor.sandbox)
        task_describe_from_proc(tasks_add(tasks, &actor), &actor);
}

void tasks_survey(struct tasks *tasks)
{
    _cleanup_(strings_free) struct strings pids = {0};
    proc_list(&pids);
    array_each(pid, &pids)
        survey_process(tasks, (pid_t)strtol(*pid, NULL, 10));
}
