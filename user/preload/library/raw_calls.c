/*
 * Code that makes its own system calls bypasses every wrapper, and the verdict has to say so.
 *
 * Each loaded object is searched for such calls before any of its code runs. Many ordinary programs
 * hold a few that they never make. So each call gets a tripwire, a patch that sets a flag in the
 * control block just before the call. A call that cannot be patched is reported as a blind spot at
 * once.
 */
#include <fcntl.h>
#include <sys/auxv.h>

#include "own_code.h"
#include "preload/core/descriptor.h"
#include "preload/library/sites.h"
#include "preload/library/tripwire.h"
#include "preload/library/wrap.h"

#define ARMED_MAX 32

/*
 * The address of one tripwire in each patched object. A patched object must not be searched again.
 */
static const uint8_t *armed[ARMED_MAX];
static size_t armed_count;
static unsigned long long adds_seen;
static pid_t first_pid;

struct sweep {
    unsigned long long adds; /* the loader's count of all the objects that it has loaded */
    size_t count, index;
    const char *program; /* the executable's path, if it is among the new objects */
    bool in_time;        /* no code of the new objects has run */
};

/* Before glibc 2.34, some of libc's system calls lay in libpthread and librt. */
static bool is_libc(const char *path)
{
    static const char *const names[] = {"libc.so.", "libpthread.so.", "librt.so.",
                                        "ld-linux", "linux-vdso.so.", NULL};
    const char *slash = strrchr(path, '/');
    return starts_with_one_of(slash ? slash + 1 : path, names);
}

/*
 * The system's own libraries are trusted: searching a compiler's takes longer than a compilation.
 */
static bool is_system_library(const char *path, const struct descriptor *file)
{
    static const char *const folders[] = {"/lib/",       "/lib64/",       "/usr/lib/",
                                          "/usr/lib64/", "/usr/libexec/", NULL};
    return starts_with_one_of(path, folders) && file->changed < control->began &&
           !strstr(path, "/node_modules/") && !strstr(path, "-packages/");
}

static bool is_armed(const struct dl_phdr_info *object)
{
    for (size_t i = 0; i < armed_count; i++) {
        if (object_maps(object, armed[i], JUMP_SIZE) && tripwire_is_at(armed[i]))
            return true;
    }
    return false;
}

static bool arm(const struct sites *sites, u64 stamp, const char *path)
{
    size_t slot = stamp % TRIPWIRE_SLOTS;
    if (armed_count == ARMED_MAX || !tripwires_install(sites, &control->tripped[slot]))
        return false;
    armed[armed_count++] = sites->moves[0].at;
    report_text(&(struct preload_message){.type = MESSAGE_ARMED, .value = slot}, path);
    return true;
}

static void check_object(const struct dl_phdr_info *object, const char *path, bool in_time)
{
    struct descriptor file;
    bool known = describe_file(&file, AT_FDCWD, path);
    u64 stamp = file_stamp(&file, 0);
    u32 *harmless = &control->harmless[stamp % HARMLESS_SLOTS];
    if (known && (is_system_library(path, &file) || *harmless == stamp_tag(stamp)))
        return;
    if (is_armed(object))
        return;

    struct sites sites;
    sites_find(&sites, object);
    if (!sites.count && !sites.untraced) {
        if (known)
            *harmless = stamp_tag(stamp);
    } else if (sites.untraced || !in_time || !arm(&sites, stamp, path)) {
        report_text(&(struct preload_message){.type = MESSAGE_BLIND, .value = BLIND_RAW_CALLS},
                    path);
    }
}

static int count_object(struct dl_phdr_info *object, size_t size _unused_, void *context)
{
    struct sweep *sweep = context;
    sweep->adds = object->dlpi_adds;
    sweep->count++;
    return sweep->adds == adds_seen;
}

/* The loader appends new objects to its list, and holds its lock while this runs. */
static int check_if_new(struct dl_phdr_info *object, size_t size _unused_, void *context)
{
    struct sweep *sweep = context;
    const char *path = *object->dlpi_name ? object->dlpi_name : sweep->program;
    bool is_new = sweep->index++ + (object->dlpi_adds - adds_seen) >= sweep->count;
    if (is_new && path && !is_libc(path) && !object_maps(object, check_if_new, 1))
        check_object(object, path, sweep->in_time);
    return 0;
}

static void check_new_objects(const char *program, bool in_time)
{
    KEEP_ERRNO;
    struct sweep sweep = {.program = program, .in_time = in_time};
    dl_iterate_phdr(count_object, &sweep);
    if (sweep.adds == adds_seen)
        return;
    dl_iterate_phdr(check_if_new, &sweep);
    adds_seen = sweep.adds;
}

void raw_calls_start(const char *executable, const char *first_argument)
{
    first_pid = reporting_pid();
    /* Without a base, the executable is the loader, and it was told which program to run. */
    check_new_objects(getauxval(AT_BASE) ? executable : first_argument ?: "", true);
}

/*
 * The start-up code of a shared object calls this function, if there is one, before the object's
 * constructors. A wrapper of dlopen() would come too late.
 */
WRAP(void, __gmon_start__, void)
{
    if (watching())
        check_new_objects(NULL, true);
}

/*
 * Catches objects that were linked without that start-up code. A forked child skips this, because
 * the loader's lock may be held by a thread that is gone.
 */
void raw_calls_finish(void)
{
    if (watching() && reporting_pid() == first_pid)
        check_new_objects(NULL, false);
}
