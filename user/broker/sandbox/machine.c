#include "broker/sandbox/machine.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/slice.h"
#include "base/text.h"
#include "broker/sandbox/mounts.h"
#include "system/mount_calls.h"

/* These show other processes, or what the kernel has seen them do. */
#define HIDDEN_TYPES "proc|debugfs|tracefs|bpf|pstore|efivarfs|mqueue"
#define READ_ONLY_TYPES "sysfs|cgroup|cgroup2|configfs|securityfs|selinuxfs|binfmt_misc|fusectl"

/* Those after "shm" compute or make a tunnel, and reach nothing that is outside the sandbox. */
#define KEPT_DEVICES \
    "/dev/{null,zero,full,random,urandom,tty,shm,fuse,kvm,net/tun,nvidia*,dri/render*,kfd,dxg}"
#define TERMINAL_FOLDER "/dev/pts/"

static bool is_on_top(const struct mount_entry *mount)
{
    struct statx status;
    return !statx(AT_FDCWD, mount->point, AT_NO_AUTOMOUNT, STATX_MNT_ID, &status) &&
           status.stx_mnt_id == mount->id;
}

static int restrict_kernel_mount(const struct mount_entry *mount)
{
    bool is_hidden = slice_is_any(slice_of(mount->type), HIDDEN_TYPES);
    if (!is_hidden && !slice_is_any(slice_of(mount->type), READ_ONLY_TYPES))
        return 0;
    if (text_equal(mount->point, "/proc") || !is_on_top(mount))
        return 0;
    return is_hidden ? mount_hide(AT_FDCWD, mount->point)
                     : mount_restrict(mount->point, MOUNT_ATTR_RDONLY);
}

/*
 * Only uid 0 could write to these. They are left alone for other users, because the kernel allows
 * no new /proc to a nested sandbox once a part of the old one is covered.
 */
static int lock_proc(void)
{
    _cleanup_(globfree) glob_t found = {0};
    glob("/proc/{sys,sysrq-trigger,irq,bus,fs,acpi,scsi,driver,asound,dynamic_debug,mtrr}",
         GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        int err =
            mount_bind(AT_FDCWD, path, AT_FDCWD, path) ?: mount_restrict(path, MOUNT_ATTR_RDONLY);
        if (err)
            return log_errno(err, "cannot make %s read-only in the sandbox", path);
    }
    return 0;
}

int machine_hide_kernel(const mount_table *mounts, bool for_root)
{
    array_each(mount, mounts) {
        int err = restrict_kernel_mount(mount);
        if (err)
            return log_errno(err, "cannot keep %s from the sandbox", mount->point);
    }
    return for_root ? lock_proc() : 0;
}

static int bring_device(int old_dev, const char *path)
{
    _cleanup_close_ int copy = mount_copy(old_dev, path + strlen("/dev/"));
    if (copy < 0)
        return copy;
    struct stat status;
    struct mount_attr usable = {.attr_clr = MOUNT_ATTR_NODEV};
    /* This fails only for a device that could not be used outside either. */
    if (!fstat(copy, &status) && S_ISCHR(status.st_mode))
        sys_mount_setattr(copy, "", AT_EMPTY_PATH, &usable);
    return mount_attach_new(copy, path);
}

/*
 * The command's terminal keeps its name. A name in /dev/pts exists only while a terminal has that
 * number, so this opens terminals until one has it, and keeps that one for as long as init lives.
 */
static void reserve_terminal(const char *path)
{
    if (!text_starts_with(path, TERMINAL_FOLDER) || !access(path, F_OK))
        return;
    unsigned wanted = strtoul(path + strlen(TERMINAL_FOLDER), NULL, 10), number = 0;
    ARRAY(int) others = {0};
    for (int fd; (fd = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC)) >= 0;) {
        if (ioctl(fd, TIOCGPTN, &number) || number >= wanted)
            break;
        *array_push(&others) = fd;
    }
    array_each(fd, &others)
        close(*fd);
    array_free(&others);
}

static int make_links(void)
{
    static const char *const links[][2] = {
        {"/proc/self/fd", "/dev/fd"},       {"/proc/self/fd/0", "/dev/stdin"},
        {"/proc/self/fd/1", "/dev/stdout"}, {"/proc/self/fd/2", "/dev/stderr"},
        {"pts/ptmx", "/dev/ptmx"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
        if (symlink(links[i][0], links[i][1]))
            return -errno;
    }
    return 0;
}

static int make_terminals(void)
{
    if (mkdir(TERMINAL_FOLDER, 0755) || mount("devpts", TERMINAL_FOLDER, "devpts",
                                              MS_NOSUID | MS_NOEXEC, "ptmxmode=0666,mode=0600"))
        return -errno;
    return 0;
}

int machine_replace_devices(const struct strings *terminals)
{
    _cleanup_(globfree) glob_t kept = {0};
    glob(KEPT_DEVICES, GLOB_BRACE, NULL, &kept);
    _cleanup_close_ int old_dev = open("/dev", O_PATH | O_DIRECTORY | O_CLOEXEC);
    _cleanup_close_ int dev = mount_tmpfs("/dev", "mode=0755,size=1m");
    int err = MIN(dev, 0) ?: make_links() ?: make_terminals();
    for (size_t i = 0; !err && i < kept.gl_pathc; i++)
        err = bring_device(old_dev, kept.gl_pathv[i]);
    if (err)
        return log_errno(err, "cannot make the sandbox's /dev");

    array_each(terminal, terminals) {
        reserve_terminal(*terminal);
        err = text_starts_with(*terminal, "/dev/") ? bring_device(old_dev, *terminal) : 0;
        if (err)
            log_line(LOG_LEVEL_DEBUG, -err, "the terminal %s has no name in the sandbox",
                     *terminal);
    }
    return 0;
}
