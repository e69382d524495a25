"""A file that credtrace would replace stays as it was when the disk is full."""
import os

from support import PROGRAM, SOURCE, Case, needs_root

TRACE = SOURCE / "examples/nx.trace.gz"
RUN = [PROGRAM, "run", "--sensor", "preload"]
# In a mount namespace of its own. Prints the command's status, the files, and what `old` holds.
ON_FULL_DISK = """mkdir -p disk && mount -t tmpfs -o size=64k none disk && printf good >disk/old &&
    ln -s old disk/link && ! cat /dev/zero >disk/filler 2>&- && "$@" >&2
    echo $? $(ls -A disk) $(cat disk/old)"""


@needs_root
class FullDisk(Case):
    def test_the_old_file_stays(self):
        for command in ([*RUN, "--learn", "disk/old", "true"],
                        [*RUN, "--record", "disk/old", "true"],
                        [*RUN, "--json", "disk/old", "true"],
                        [PROGRAM, "replay", "--learn", "disk/old", TRACE],
                        [PROGRAM, "report", "--html", "disk/old", TRACE],
                        [PROGRAM, "report", "--html", "disk/link", TRACE]):
            with self.subTest(command[1:]):
                result = self.call("unshare", "--mount", "sh", "-c", ON_FULL_DISK, "-", *command)
                self.assertEqual(result.stdout, "125 filler link old good\n")
                self.assertIn("No space left", result.stderr)

    def test_a_replaced_file_keeps_its_owner_mode_and_links(self):
        old = self.write("old", "long " * 1000)
        os.chown(old, 65534, 65534)
        old.chmod(0o640)
        self.call(*RUN, "--learn", old, "true")
        self.assertEqual((old.stat().st_uid, old.stat().st_mode & 0o777), (65534, 0o640))
        learned = old.read_text()
        self.assertNotIn("long", learned)

        old.write_text("long " * 1000)
        (self.home / "link").symlink_to(old)
        self.call(*RUN, "--learn", "link", "true")
        self.assertEqual(old.read_text(), learned)
