"""Forks, execs and exits, variables, and one process looking into another."""
import os

from recording import Blind, Flag, SensorCase, Source, Type, by_design

PEEK = """
    def transfer(call, pid, count=1):
        vector = ctypes.create_string_buffer(struct.pack("PN", pointer(BYTE), 1))
        count = ctypes.c_long(count)
        return call(pid, vector, count, vector, count, ctypes.c_long(0))
    BYTE = ctypes.create_string_buffer(1)
"""


class Lifetime(SensorCase):
    def test_the_command_is_the_root(self):
        self.record("/bin/sh", "-c", "/bin/true; exit")
        shell, child = self.find(Type.EXEC)
        self.assertEqual([bool(exec.flags & Flag.ROOT) for exec in (shell, child)], [True, False])
        self.assertEqual(child.texts[:2], [os.path.realpath("/bin/true"), str(self.home)])
        self.assertEqual((self.only(Type.FORK).pid, child.parent_pid), (child.pid, shell.pid))

    def test_processes_are_reported_and_threads_are_not(self):
        self.python("""
            thread = threading.Thread()
            thread.start(), thread.join()
            os.waitpid(spawn(lambda: os._exit(3)), 0)""", imports="threading")
        fork = self.only(Type.FORK)
        exits = {exit.pid: exit for exit in self.find(Type.EXIT)}
        self.assertEqual(set(exits), {fork.pid, fork.parent_pid})
        self.assertEqual(os.WEXITSTATUS(exits[fork.pid].status), 3)
        self.assertEqual(exits[fork.parent_pid].start, fork.parent_start)

    def test_a_process_that_is_killed_exits(self):
        self.python("os.waitpid(spawn(lambda: os.kill(os.getpid(), 9)), 0)")
        exit, = [event for event in self.find(Type.EXIT) if event.pid == self.only(Type.FORK).pid]
        # The collector finds that the process is gone, and cannot learn why.
        self.assertEqual(exit.status, by_design(ebpf=9, preload=0))

    def test_an_exec_brings_its_whole_environment(self):
        self.python('os.execve("/bin/true", ["true"], {name: "v" * 100000 for name in "ABCD"})')
        exec = self.only(Type.EXEC)
        data = b"".join(event.data for event in self.find(Type.ARGS))
        self.assertEqual((exec.args_size, exec.total_size), (len(b"true\0"), len(data)))
        expected = [b"true", *(b"%c=" % name + b"v" * 100000 for name in b"ABCD"), b""]
        # The library puts its own variables back, after the program's.
        strings = data.split(b"\0")
        self.assertTrue(strings[:5] == expected[:5])
        self.assertEqual(len(strings) - len(expected), by_design(ebpf=0, preload=3))

    def test_a_child_inherits_the_mark(self):
        self.python("""
            join(spawn(int))
            get_marked()
            join(spawn(int))""")
        self.assertEqual([fork.mark for fork in self.find(Type.FORK)],
                         [0, self.only(Type.READ).mark])


class Variables(SensorCase):
    def test_a_watched_variable_and_the_next(self):
        self.python('[libc.getenv(name) for name in (b"PATH", b"TOKEN", b"OTHER", b"HOME")]')
        self.assertEqual([event.texts[:2] for event in self.find(Type.GETENV)],
                         [["TOKEN", "PATH"], ["OTHER", "TOKEN"]])
        self.assertTrue(self.find(Type.GETENV)[0].mark)


class OtherProcesses(SensorCase):
    def child_looks_at_parent(self, action):
        self.python(PEEK + f"    libc.prctl(0x59616d61, ctypes.c_long(-1))  # allow any tracer\n"
                           f"    join(spawn(lambda: {action}))")
        return self.only(Type.FORK).parent_pid

    def test_reading_an_environment(self):
        parent = self.child_looks_at_parent('read(f"/proc/{os.getppid()}/environ")')
        read = self.only(Type.READ)
        self.assertEqual((read.source, read.target_pid), (Source.ENVIRON, parent))
        self.assertIn(b"OTHER=ordinary\0", read.data)
        self.assertTrue(read.mark)

    def test_only_a_memory_read_that_read_something_counts(self):
        parent = self.child_looks_at_parent("(transfer(libc.process_vm_readv, 2**31 - 1, 0),"
                                            " transfer(libc.process_vm_readv, os.getppid()))")
        read = self.only(Type.READ)
        self.assertEqual((read.source, read.target_pid, read.data), (Source.MEMORY, parent, b""))

    def test_writing_to_memory_is_a_blind_spot(self):
        self.child_looks_at_parent("transfer(libc.process_vm_writev, os.getppid())")
        self.assertEqual(self.only(Type.BLIND).blind_spot, Blind.MEMORY_WRITE)

    def test_a_process_may_read_its_own_memory_in_any_namespace(self):
        self.python(PEEK + """
    def look():
        assert os.getpid() == 1 and transfer(libc.process_vm_readv, 1) == 1
    assert libc.unshare(0x20000000) == 0  # CLONE_NEWPID
    join(spawn(look))""")
        self.assertEqual(self.find(Type.READ), [])
