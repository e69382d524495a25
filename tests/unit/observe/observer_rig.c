#include "observe/observer_rig.h"

#include <unistd.h>

#include "base/clock.h"
#include "facts/codec.h"
#include "sensor/loader.h"

static void keep_fact(const struct fact *fact, void *context)
{
    struct observer_rig *rig = context;
    _cleanup_(buffer_free) struct buffer line = {0};
    fact_encode_line(&line, fact);
    buffer_add(&rig->facts, line.data, line.len);
}

void observer_rig_new_token(struct observer_rig *rig)
{
    memcpy(rig->token, "ghp_", 4);
    rng_text(&rig->rng, rig->token + 4, sizeof(rig->token) - 5, ALNUM);
}

int observer_rig_enter(void **state)
{
    struct observer_rig *rig = *state = xalloc(sizeof(*rig));
    rig->rng.state = 7;
    rig->sensor = idle_sensor_new();
    observer_rig_new_token(rig);
    return rules_new(&rig->rules) ?: rules_finish(rig->rules);
}

void observer_rig_start(struct observer_rig *rig, const char *sandbox)
{
    struct observer_options options = {.rules = rig->rules,
                                       .sensor = rig->sensor,
                                       .sandbox = sandbox,
                                       .handler = keep_fact,
                                       .context = rig};
    assert_int_equal(observer_new(&rig->observer, &options), 0);
}

int observer_rig_leave(void **state)
{
    struct observer_rig *rig = *state;
    observer_free(&rig->observer);
    rules_free(&rig->rules);
    buffer_free(&rig->facts);
    sensor_free(&rig->sensor);
    if (rig->file)
        unlink(rig->file);
    free(rig->file);
    free(rig);
    return 0;
}

static void add_strings(struct buffer *out, const char *text)
{
    for (; *text; text++)
        buffer_add_char(out, (char)(*text == '|' ? '\0' : *text));
}

void observer_rig_feed(struct observer_rig *rig, struct event event, const char *text,
                       const void *data, size_t len)
{
    _cleanup_(buffer_free) struct buffer record = {0};
    event.time = clock_read(CLOCK_BOOTTIME);
    event.cgroup = rig->cgroup;
    event.pid = event.pid ?: rig->pid ?: 1;
    event.text_size = *text ? strlen(text) + 1 : 0;
    event.data_size = len;
    buffer_add(&record, &event, sizeof(event));
    add_strings(&record, text);
    if (*text)
        buffer_add_char(&record, '\0');
    buffer_add(&record, data, len);
    observer_handle(rig->observer, (const void *)record.data);
}

void observer_rig_write_file(struct observer_rig *rig, const char *text)
{
    rig->file = xstrdup("/tmp/credtrace-test-XXXXXX");
    _cleanup_close_ int fd = mkstemp(rig->file);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

void observer_rig_exec(struct observer_rig *rig, uint32_t pid, const char *args,
                       const char *variables)
{
    observer_rig_run(rig, pid, "/usr/bin/program", args, variables);
}

void observer_rig_run(struct observer_rig *rig, uint32_t pid, const char *executable,
                      const char *args, const char *variables)
{
    _cleanup_free_ char *paths = xformat("%s|/", executable);
    _cleanup_(buffer_free) struct buffer text = {0};
    add_strings(&text, args);
    add_strings(&text, variables);
    observer_rig_feed(rig, (struct event){.type = EVENT_ARGS, .pid = pid}, "", text.data, text.len);
    struct process_event exec = {.args_size = strlen(args), .total_size = text.len};
    observer_rig_feed(rig, (struct event){.type = EVENT_EXEC, .pid = pid, .process = exec}, paths,
                      "", 0);
}

void observer_rig_send(struct observer_rig *rig, enum channel_kind kind, uint16_t port,
                       const void *data, size_t len)
{
    struct channel channel = {
        .id = {.inode = rng_next(&rig->rng)},
        .kind = kind,
        .peer = {.address = {[10] = 0xff, 0xff, 203, 0, 113, 7}, .port = port},
    };
    struct write_event write = {.channel = channel, .length = len, .frame_at = NO_FRAME};
    observer_rig_feed(rig, (struct event){.type = EVENT_WRITE, .write = write}, "", data, len);
}

const char *observer_rig_facts(struct observer_rig *rig)
{
    static struct buffer taken;
    buffer_free(&taken);
    taken = rig->facts;
    rig->facts = (struct buffer){0};
    return buffer_text(&taken);
}
