/* Finds out why a machine bars the sandbox's namespaces. */
#include <unistd.h>

#include "base/text.h"
#include "broker/sandbox/sandbox.h"

static bool setting_is(const char *path, const char *value)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    return !buffer_read_file(&text, path, 64) && text_equal(buffer_text(&text), value);
}

const char *sandbox_barred_advice(void)
{
    if (setting_is("/proc/sys/user/max_user_namespaces", "0\n"))
        return "user namespaces are turned off: run 'sudo sysctl user.max_user_namespaces=15000'";
    if (!access("/.dockerenv", F_OK) || !access("/run/.containerenv", F_OK))
        return "the container must allow user namespaces and a new /proc: with Docker, use "
               "--security-opt seccomp=unconfined, apparmor=unconfined and systempaths=unconfined";
    if (setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n"))
        return "AppArmor restricts user namespaces: use sudo, or copy " APPARMOR_PROFILE
               " to /etc/apparmor.d/credtrace and run 'sudo systemctl reload apparmor'";
    if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"))
        return "only root may make user namespaces: use sudo, or run "
               "'sudo sysctl kernel.unprivileged_userns_clone=1'";
    return "it needs Linux 5.12 and user namespaces: leave any chroot or other sandbox, check the "
           "limits in /proc/sys/user, or use sudo";
}
