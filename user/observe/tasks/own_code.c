/* Which programs are suspected of disguising the secrets in their own environment. */
#include "own_code.h"
#include "base/text.h"
#include "observe/tasks/task.h"

static enum program_role role_of(const struct rules *rules, const struct exec_fact *exec)
{
    enum program_location location = program_location(exec->installed, exec->in_project);
    if (!exec->fresh && ((!runs_own_code(exec->executable) && !exec->in_project) ||
                         rules_expect_program(rules, exec->executable, exec->script, location)))
        return ROLE_TOOL;
    bool is_shell = is_interpreter(exec->executable) && text_ends_with(exec->executable, "sh");
    return is_shell ? ROLE_SHELL : ROLE_OWN_CODE;
}

static void blank(const struct value_match *match, void *context)
{
    struct buffer *text = context;
    memset(text->data + match->start, ' ', match->end - match->start);
}

/* Known values are blanked in the copy: only the vault keeps them, and they are never blobs. */
static void add_arguments(const struct actor *actor, struct inputs *inputs, const char *text,
                          size_t len)
{
    _cleanup_(buffer_free) struct buffer copy = {0};
    buffer_add(&copy, text, len);
    matcher_find(vault_matcher(actor->shared->vault), text, len, MATCH_BULK, blank, &copy);
    inputs_add_arguments(inputs, copy.data, copy.len);
}

bool task_follow_inputs(struct task *task, const struct actor *actor,
                        const struct program_start *start, const struct exec_fact *exec)
{
    _cleanup_(inputs_free) struct inputs *starter = take_ptr(task->inputs);
    enum program_role role = role_of(actor->shared->rules, exec);
    origins_note_command(task->owner->origins, actor, exec);
    /*
     * With no secret in its environment, a program's reads are needed only to find the origin of a
     * token. For a whole host that would cost too much.
     */
    if (!task->environment->credentials.count)
        return role != ROLE_TOOL && actor->shared->has_one_sandbox;
    if (role == ROLE_TOOL && !(starter && exec->opaque_args))
        return false;

    task->inputs = inputs_new(&task->owner->inputs, (pid_t)actor->id.pid, role, starter);
    add_arguments(actor, task->inputs, start->args, start->args_len);
    if (role != ROLE_TOOL)
        add_arguments(actor, task->inputs, start->environment, start->environment_len);
    /* A compiled program's constants are in its executable, which it maps and never reads. */
    if (role == ROLE_OWN_CODE && start->executable_id && !is_interpreter(start->executable))
        inputs_add_file(task->inputs, start->executable, start->executable_id);
    if (start->unseen)
        inputs_add_unknown(task->inputs);
    return role != ROLE_TOOL;
}

void task_on_input(struct task *task, const struct actor *actor, const struct event *event)
{
    /*
     * Node reads its own executable, and searching that would use up the time allowed for a search.
     */
    if (task->inputs && !text_equal(event_text(event, 0), task->executable))
        inputs_add_event(task->inputs, event);
    origins_note_input(task->owner->origins, actor, task->executable, event);
}
