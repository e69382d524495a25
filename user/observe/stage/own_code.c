/* Which programs are suspected of disguising the secrets in their own environment. */
#include "own_code.h"

#include "base/text.h"
#include "observe/stage/given.h"
#include "observe/stage/origins.h"
#include "observe/stage/process.h"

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

/* Known values are left out: they stay in guarded memory, and are no blobs. */
static void add_given(const struct actor *actor, struct inputs *inputs, const char *text,
                      size_t len)
{
    _cleanup_(buffer_free) struct buffer copy = {0};
    buffer_add(&copy, text, len);
    matcher_find(actor->observer->vault.matcher, text, len, MATCH_BULK, blank, &copy);
    inputs_add_given(inputs, copy.data, copy.len);
}

bool follow_inputs(const struct actor *actor, struct process *process,
                   const struct program_start *start, const struct exec_fact *exec)
{
    _cleanup_(inputs_free) struct inputs *starter = take_ptr(process->inputs);
    enum program_role role = role_of(actor->observer->rules, exec);
    origins_note_command(actor, exec);
    /* What a script reads also shows where a token came from. That is too much for a whole host. */
    if (!process->environment->credentials.count)
        return role != ROLE_TOOL && actor->observer->only;
    if (role == ROLE_TOOL && !(starter && exec->opaque_args))
        return false;

    process->inputs = inputs_new(&actor->observer->inputs, (pid_t)actor->id.pid, role, starter);
    add_given(actor, process->inputs, start->args, start->args_len);
    if (role != ROLE_TOOL)
        add_given(actor, process->inputs, start->environment, start->environment_len);
    /* Its constants are in its executable, which it maps and never reads. */
    if (role == ROLE_OWN_CODE && start->executable_id && !is_interpreter(start->executable))
        inputs_add_file(process->inputs, start->executable, start->executable_id);
    if (start->unseen)
        inputs_add_unknown(process->inputs);
    return role != ROLE_TOOL;
}

void on_input(const struct actor *actor, const struct process *process, const struct event *event)
{
    /* Node maps its own executable, which would take all the time that a search has. */
    if (process->inputs && !text_equal(event_text(event, 0), process->executable))
        inputs_add_event(process->inputs, event);
    origins_note_input(actor, process, event);
    if (process->given)
        given_add(actor, process->given, event);
}
