"""A kernel that refuses an optional hook costs a gap, and not the sensor."""
from support import Case, needs_root

# Fails the load of one program as a verifier does, or else every attempt to attach it.
REFUSER = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>

long syscall(long number, long command, union bpf_attr *attr, long c, long d, long e, long f)
{
    static long chosen = -1;
    int loads = number == SYS_bpf && command == BPF_PROG_LOAD &&
        !strncmp(attr->prog_name, NAME, 15);
    int attaches = number == SYS_bpf &&
        ((command == BPF_LINK_CREATE && attr->link_create.prog_fd == chosen) ||
         (command == BPF_RAW_TRACEPOINT_OPEN && attr->raw_tracepoint.prog_fd == chosen));
    if (AT_LOAD ? loads : attaches)
        return errno = EACCES, -1;
    __typeof__(syscall) *real = dlsym(RTLD_NEXT, "syscall");
    long result = real(number, command, attr, c, d, e, f);
    chosen = loads ? result : chosen;
    return result;
}
"""


@needs_root
class RefusedHooks(Case):
    def watch(self, hook, at_load, status=0):
        self.call("cc", "-shared", "-fPIC", f'-DNAME="{hook}"', f"-DAT_LOAD={at_load:d}", "-o",
                  "refuser.so", "-xc", "-", input=REFUSER)
        self.env |= {"LD_PRELOAD": str(self.home / "refuser.so"),
                     "ASAN_OPTIONS": "verify_asan_link_order=0"}
        return self.credtrace("run", "--sensor", "ebpf", "--json", self.json, *self.runtime, "--",
                              "bash", "-c", self.sink.leak(), status=status)

    def test_an_optional_hook(self):
        for at_load in [True, False]:
            with self.subTest(at_load=at_load):
                self.assertIn("refuses the hook on_uring_request",
                              self.watch("on_uring_request", at_load).stderr)
                self.assertEqual([alert["rule"]["id"] for alert in self.alerts()],
                                 ["secret-sent-elsewhere"])
                self.assertEqual(self.summary()["reasons"],
                                 ["hook_refused: the use of io_uring is not noticed"])

    def test_a_needed_hook(self):
        result = self.watch("on_fork", at_load=True, status=125)
        self.assertIn("cannot load the eBPF sensor", result.stderr)
