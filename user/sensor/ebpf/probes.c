/*
 * Uprobes on getenv() and on TLS libraries' writes, in whichever files hold them. The supervisor
 * opens each file and attaches the probes. The inspector reads the file, and says where they go.
 */
#include <stdio.h>
#include <sys/stat.h>

#include "base/log.h"
#include "privsep/service.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"
#include "sensor/ebpf/uprobe.h"
#include "sensor/ebpf/usual_files.h"
#include "system/untrusted.h"

#define PROBED_FILES 256

enum code_change {
    CODE_MAPPED,
    CODE_REMOTE, /* mapped, but from a filesystem that can stall, so it is not read */
    CODE_EMPTIED,
};

struct probed_file {
    struct ebpf *ebpf;
    struct channel_id id;
    struct timespec changed;
    uprobe_list uprobes;
};

/* Makes the hooks send another EVENT_CODE when the file is next mapped. */
static void forget_inspection(struct ebpf *ebpf, const struct channel_id *id)
{
    kernel_table_remove(ebpf, ebpf->hooks->maps.inspected, id);
}

static void free_probed_file(void *value)
{
    struct probed_file *file = value;
    forget_inspection(file->ebpf, &file->id);
    uprobes_detach(&file->uprobes);
    free(file);
}

static void attach_site(struct probed_file *file, int fd, const struct hook_site *site)
{
    struct hooks *hooks = file->ebpf->hooks;
    if (hooks->rodata->settings.brokered && site->type != PROBE_GETENV)
        return;
    struct bpf_program *program =
        site->type == PROBE_GETENV ? hooks->progs.on_getenv : hooks->progs.on_tls_write;
    int err = uprobes_attach(&file->uprobes, program, fd, site->offset, site->type);
    if (!err)
        return;
    log_line(LOG_LEVEL_DEBUG, -err, "cannot attach a uprobe");
    file->ebpf->counts->lost[LOST_UPROBES_REFUSED]++;
}

/* A file that the inspector has been asked about. */
struct inspected_file {
    struct ebpf *ebpf;
    struct channel_id id;
    struct timespec changed;
    bool awaited; /* the hooks hold back ClientHellos until this inspection is done */
};

static bool is_probed(const struct inspected_file *file)
{
    const struct probed_file *known = table_get(file->ebpf->probed, KEY(file->id));
    return known && !memcmp(&known->changed, &file->changed, sizeof(known->changed));
}

static void attach_sites(const struct inspected_file *inspected, int fd,
                         const struct hook_sites *sites)
{
    struct ebpf *ebpf = inspected->ebpf;
    struct channel_id id = inspected->id;
    struct probed_file *file = table_put(ebpf->probed, KEY(id), xalloc(sizeof(*file)));
    *file = (struct probed_file){.ebpf = ebpf, .id = id, .changed = inspected->changed};
    array_each(site, sites)
        attach_site(file, fd, site);
    ebpf_request(ebpf,
                 &(struct request){.type = REQUEST_FLAG_FILE, .id = id, .flags = FILE_PROBED});
}

static void on_inspected(int fd, const struct hook_sites *sites, void *context)
{
    _cleanup_free_ struct inspected_file *file = context;
    struct ebpf *ebpf = file->ebpf;
    if (!sites)
        ebpf->counts->lost[LOST_UPROBES_REFUSED]++;
    else if (sites->count && !is_probed(file))
        attach_sites(file, fd, sites);
    count_consumed(&ebpf->shared->inspections, file->awaited);
}

static int identify(struct ebpf *ebpf, int fd, struct channel_id *id)
{
    struct request request = {.type = REQUEST_IDENTIFY_CODE, .fd = fd};
    int err = ebpf_request(ebpf, &request);
    *id = request.id;
    return err;
}

static bool has_id(int fd, const void *context)
{
    const struct inspected_file *wanted = context;
    struct channel_id id;
    return !identify(wanted->ebpf, fd, &id) && !memcmp(&id, &wanted->id, sizeof(id));
}

/* These files were queued before the sensor was loaded, when nothing could tell their ids. */
static void on_usual_inspected(int fd, const struct hook_sites *sites, void *context)
{
    struct inspected_file *file = context;
    struct ebpf *ebpf = file->ebpf;
    if (ebpf->shared && !identify(ebpf, fd, &file->id))
        on_inspected(fd, sites, file);
    else
        free(file);
}

/* Takes the fd over. */
static void probe_file(struct ebpf *ebpf, int fd, bool awaited)
{
    struct stat status = {0};
    struct inspected_file file = {.ebpf = ebpf, .awaited = awaited};
    bool failed = fstat(fd, &status) || identify(ebpf, fd, &file.id);
    file.changed = status.st_ctim;
    if (failed || is_probed(&file)) {
        close_fd(&fd);
        count_consumed(&ebpf->shared->inspections, awaited);
        return;
    }
    table_remove(ebpf->probed, KEY(file.id));
    inspector_find_hooks(ebpf->inspector, fd, on_inspected, xmemdup(&file, sizeof(file)));
}

/*
 * The request's numbers are the pid, the file's inode, its device and generation, and an enum
 * code_change. Its data is the path.
 */
static int serve_inspect(const struct ipc_message *request, _unused_ struct ipc_message *reply,
                         void *context)
{
    struct ebpf *ebpf = context;
    const uint64_t *numbers = request->numbers;
    struct channel_id id = {numbers[1], numbers[2] >> 32, (uint32_t)numbers[2]};
    enum code_change change = numbers[3];
    int fd = change == CODE_MAPPED
                 ? untrusted_open_known((pid_t)numbers[0], buffer_text(&request->data), has_id,
                                        &(struct inspected_file){.ebpf = ebpf, .id = id})
                 : -1;
    if (fd >= 0) {
        probe_file(ebpf, fd, true);
        return 0;
    }
    if (change == CODE_EMPTIED)
        table_remove(ebpf->probed, KEY(id));
    else if (change == CODE_MAPPED)
        forget_inspection(ebpf, &id);
    count_consumed(&ebpf->shared->inspections, 1);
    return 0;
}

void probes_inspect(struct ebpf *ebpf, const struct event *event)
{
    const struct channel_id *id = &event->file.id;
    enum code_change change = event->flags & EVENT_REMOTE_FS ? CODE_REMOTE : CODE_MAPPED;
    struct ipc_message request = {
        .numbers = {event->pid, id->inode, (uint64_t)id->device << 32 | id->generation,
                    event->file.size ? change : CODE_EMPTIED},
        .data = ipc_text(event_text(event, 0)),
    };
    service_post(serve_inspect, ebpf, &request);
}

void probes_init(struct ebpf *ebpf)
{
    ebpf->probed = table_new(PROBED_FILES, free_probed_file);
}

void probes_queue_usual(struct ebpf *ebpf, const char *command, const char *search_path)
{
    usual_file_list files = {0};
    usual_files_find(&files, command, search_path);
    array_each(found, &files) {
        struct inspected_file file = {.ebpf = ebpf, .changed = found->status.st_ctim};
        inspector_find_hooks(ebpf->inspector, found->fd, on_usual_inspected,
                             xmemdup(&file, sizeof(file)));
    }
    array_free(&files);
}

void probes_offer_service(struct ebpf *ebpf)
{
    service_offer(serve_inspect, ebpf);
}

/* Probes the files that a process mapped before the watch, since those raise no EVENT_CODE. */
void probes_adopt(struct ebpf *ebpf, pid_t pid)
{
    _cleanup_free_ char *path = xformat("/proc/%d/maps", pid);
    _cleanup_free_ char *line = NULL;
    FILE *maps = fopen(path, "re");
    if (!maps)
        return;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        char *name = strchr(line, '/');
        if (!name || !strstr(line, " r-xp "))
            continue;
        name[strcspn(name, "\n")] = '\0';
        _cleanup_close_ int found = untrusted_open_path(pid, name);
        int fd = found < 0 ? found : untrusted_reopen(found);
        if (fd >= 0)
            probe_file(ebpf, fd, false);
    }
    fclose(maps);
    inspector_wait(ebpf->inspector);
}

void probes_stop(struct ebpf *ebpf)
{
    if (ebpf->inspector)
        inspector_abandon(ebpf->inspector);
    uprobe_list all = {0};
    table_each(entry, ebpf->probed) {
        struct probed_file *file = table_value(entry);
        while (file->uprobes.count)
            *array_push(&all) = file->uprobes.items[--file->uprobes.count];
    }
    uprobes_abandon(&all, take_fd(ebpf->link_shelter));
    table_free(&ebpf->probed);
}
