/* Uprobes on getenv() and on TLS libraries' writes, in whichever files hold them. */
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "inspect/binary.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"
#include "sensor/ebpf/uprobe.h"
#include "system/reach.h"

#define PROBED_FILES 256

/* Attached before the watch, so that not even a first call is missed. */
static const char *const usual_libraries[] = {"libc.so.*", "libssl.so.*", "libgnutls.so.*"};
static const char *const usual_runtimes[] = {"node", "bun"};

struct probed_file {
    struct ebpf *ebpf;
    struct channel_id id;
    struct timespec changed;
    uprobe_list uprobes;
};

/* The kernel then asks again when it next meets the file. */
static void forget_inspection(struct ebpf *ebpf, const struct channel_id *id)
{
    census_remove(ebpf, ebpf->hooks->maps.inspected, id);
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
    struct bpf_program *program =
        site->type == PROBE_GETENV ? hooks->progs.on_getenv : hooks->progs.on_tls_write;
    int err = uprobes_attach(&file->uprobes, program, fd, site->offset, site->type);
    if (!err)
        return;
    log_line(LOG_LEVEL_DEBUG, -err, "cannot attach a uprobe");
    file->ebpf->unprobed++;
}

static void probe_file(struct ebpf *ebpf, int fd)
{
    struct stat status;
    struct channel_id id;
    if (fstat(fd, &status) || ebpf->sensor.source->identify(&ebpf->sensor, fd, &id))
        return;
    const struct probed_file *known = table_get(ebpf->probed, KEY(id));
    if (known && !memcmp(&known->changed, &status.st_ctim, sizeof(known->changed)))
        return;
    table_remove(ebpf->probed, KEY(id));

    struct hook_sites sites = {0};
    binary_find_hooks(fd, &sites);
    if (sites.count) {
        struct probed_file *file = table_put(ebpf->probed, KEY(id), xalloc(sizeof(*file)));
        *file = (struct probed_file){.ebpf = ebpf, .id = id, .changed = status.st_ctim};
        array_each(site, &sites)
            attach_site(file, fd, site);
        ebpf_request(ebpf,
                     &(struct request){.type = REQUEST_FLAG_FILE, .id = id, .flags = FILE_PROBED});
    }
    array_free(&sites);
}

static void probe_path(struct ebpf *ebpf, const char *path)
{
    _cleanup_close_ int found = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (found < 0 || fstat(found, &status) || !S_ISREG(status.st_mode))
        return;
    _cleanup_close_ int fd = reach_reopen(found);
    if (fd >= 0)
        probe_file(ebpf, fd);
}

static void probe_directory(struct ebpf *ebpf, const char *directory, size_t len, const char *name)
{
    _cleanup_free_ char *pattern = xformat("%.*s/%s", (int)len, directory, name);
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found))
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        probe_path(ebpf, found.gl_pathv[i]);
    globfree(&found);
}

/* The system's libraries lie beside the libc that credtrace itself runs on. */
static int probe_beside_libc(struct dl_phdr_info *library, size_t size _unused_, void *context)
{
    const char *name = path_basename(library->dlpi_name);
    if (!text_starts_with(name, "libc.so"))
        return 0;
    for (size_t i = 0; i < ARRAY_SIZE(usual_libraries); i++)
        probe_directory(context, library->dlpi_name, name - library->dlpi_name, usual_libraries[i]);
    return 1;
}

static void probe_runtimes(struct ebpf *ebpf, const char *search_path)
{
    for (size_t len; *search_path; search_path += len + (search_path[len] == ':')) {
        len = strcspn(search_path, ":");
        for (size_t i = 0; i < ARRAY_SIZE(usual_runtimes) && *search_path == '/'; i++)
            probe_directory(ebpf, search_path, len, usual_runtimes[i]);
    }
}

void probes_start(struct ebpf *ebpf, const char *command, const struct strings *environment)
{
    ebpf->probed = table_new(PROBED_FILES, free_probed_file);
    dl_iterate_phdr(probe_beside_libc, ebpf);
    if (command)
        probe_path(ebpf, command);

    const char *search_path = "/usr/local/bin:/usr/bin";
    for (size_t i = 0; environment && i < environment->count; i++) {
        if (text_starts_with(environment->items[i], "PATH="))
            search_path = environment->items[i] + strlen("PATH=");
    }
    probe_runtimes(ebpf, search_path);
}

void probes_inspect(struct ebpf *ebpf, const struct event *event)
{
    if (!event->file.size)
        table_remove(ebpf->probed, KEY(event->file.id));
    if (!event->file.size || event->flags & EVENT_REMOTE_FS)
        return;
    _cleanup_close_ int fd =
        sensor_open_file(&ebpf->sensor, (pid_t)event->pid, event_text(event, 0), &event->file.id);
    if (fd >= 0)
        probe_file(ebpf, fd);
    else
        forget_inspection(ebpf, &event->file.id);
}

/* Code that was mapped before the watch raises no event. */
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
        _cleanup_close_ int found = reach_path(pid, name);
        _cleanup_close_ int fd = found < 0 ? found : reach_reopen(found);
        if (fd >= 0)
            probe_file(ebpf, fd);
    }
    fclose(maps);
}

void probes_stop(struct ebpf *ebpf)
{
    if (!ebpf->probed)
        return;
    /* All at once takes no longer than one. */
    uprobe_list all = {0};
    table_each(entry, ebpf->probed) {
        struct probed_file *file = table_value(entry);
        while (file->uprobes.count)
            *array_push(&all) = file->uprobes.items[--file->uprobes.count];
    }
    uprobes_detach(&all);
    table_free(&ebpf->probed);
}
