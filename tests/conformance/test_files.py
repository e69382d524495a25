"""Credential files, and the scan of what is written to files."""
import errno
import random

from recording import SECRET, Kind, SensorCase, Type, by_design

MATCH_LEN = 16


class CredentialFiles(SensorCase):
    def test_ordinary_files_raise_nothing(self):
        self.python("""
            os.write(os.open("credentials", os.O_WRONLY | os.O_CREAT), b"ordinary")
            assert read("credentials") and libc.open(b"missing", 0) < 0""")
        self.assertEqual([event.type for event in self.events if event.type != Type.INPUT],
                         [Type.EXIT])

    def test_an_open_and_a_read(self):
        self.python('os.pread(os.open("a.tfstate", os.O_RDONLY), 3, 2)')
        open, read = self.only(Type.OPEN), self.only(Type.READ)
        self.assertEqual([open.text, read.text], [str(self.home / "a.tfstate")] * 2)
        self.assertEqual((read.id, read.offset, read.size, read.data), (open.id, 2, 8, b"nte"))
        self.assertEqual((bool(open.mark), bool(read.mark)), (False, True))

    def test_a_file_is_known_by_its_resolved_path(self):
        path = self.write(".aws/credentials", "contents")
        (self.home / "harmless").symlink_to(path)
        self.python('read("harmless")')
        read = self.only(Type.READ)
        self.assertEqual((read.text, read.data), (str(path), b"contents"))
        # The library tests the name that was passed at the open, and the resolved one at the read.
        self.assertEqual([open.text for open in self.find(Type.OPEN)],
                         by_design(ebpf=[str(path)], preload=[]))

    def test_failed_opens_are_filtered_by_name(self):
        fitting = [".aws/credentials", "/x/keys/id_", "keys/id_ed25519_of_a_long_name", "b.tfstate",
                   "b/.tfstate", "a/cache/1", "/deep/x", "/deep/x/y"]
        others = ["aws/credentials", "keys/id", "tfstate", "b/cache/1", "x/y"]
        self.python("assert all(libc.open(name.encode(), 0) < 0 for name in NAMES)",
                    NAMES=fitting + others)
        self.assertEqual([(open.text, open.error) for open in self.find(Type.OPEN)],
                         [(name, errno.ENOENT) for name in fitting])

    def test_a_new_name(self):
        self.python('os.rename("a.tfstate", "harmless")')
        self.assertEqual([text.split("/")[-1] for text in self.only(Type.LINK).texts[:2]],
                         ["a.tfstate", "harmless"])

    def test_a_mapping_is_a_read(self):
        self.python('mmap.mmap(os.open("a.tfstate", os.O_RDONLY), 0, prot=mmap.PROT_READ)',
                    imports="mmap")
        # The eBPF sensor leaves it to the analyser to open the file. The library reads it again.
        self.assertEqual(self.only(Type.READ).data, by_design(ebpf=b"", preload=b"contents"))
        self.assertTrue(self.only(Type.READ).mark)

    def test_a_copy_needs_the_right_to_read(self):
        self.python("""
            file = os.open("a.tfstate", os.O_PATH)
            assert libc.sendfile(os.pipe()[1], file, None, 1) < 0""")
        # The library reports a copy before the call, and does not ask how the source was opened.
        self.assertEqual([read.data for read in self.find(Type.READ)],
                         by_design(ebpf=[], preload=[b""]))


class Scan(SensorCase):
    def test_exactly_the_writes_that_hold_a_secret_are_reported(self):
        """Sixteen characters, anywhere in a write, and divided between two vectors at any place.

        Each write is known by its length. It has a file of its own, since the eBPF sensor passes
        over repeated matches in one file.
        """
        chance, around, planted = random.Random(11), 20000, 300
        plans = []
        for index in range(2 * planted):
            at = (chance.randrange(around - MATCH_LEN) if index % 4
                  else 8192 - chance.randrange(MATCH_LEN))
            start = chance.randrange(len(SECRET) - MATCH_LEN)
            plans.append((around + index, at, at + chance.randrange(MATCH_LEN),
                          start, start + (MATCH_LEN if index < planted else 0)))
        self.python("""
            for length, at, split, start, end in PLANS:
                data = bytearray(os.urandom(length).hex()[:length].encode())
                data[at:at + end - start] = SECRET[start:end]
                file = os.memfd_create("planted")
                os.writev(file, [data[:split], data[split:]])
                os.close(file)""", PLANS=plans)
        self.assertEqual({write.length for write in self.find(Type.WRITE, Kind.FILE)},
                         set(range(around, around + planted)))

    def test_a_secret_that_two_writes_divide(self):
        self.python("""
            file = os.open("notes", os.O_WRONLY | os.O_CREAT)
            os.write(file, b"-" * 500 + SECRET[:10])
            os.write(file, SECRET[10:20])""")
        write = self.only(Type.WRITE)
        self.assertEqual((write.text, write.offset, write.data),
                         (str(self.home / "notes"), 510, SECRET[10:20].encode()))
        self.assertGreaterEqual(write.context, 10)

    def test_a_vector_that_is_not_faulted_in_hides_nothing(self):
        self.python("""
            data, file = ctypes.create_string_buffer(SECRET), os.memfd_create("vector")
            os.write(file, struct.pack("PN", pointer(data), len(SECRET)))
            untouched = mmap.mmap(file, 0)
            vector = pointer(ctypes.c_char.from_buffer(untouched))
            message = struct.pack("PIPNPNi0P", 0, 0, vector, 1, 0, 0, 0) + bytes(8)
            ours, theirs = socket.socketpair()
            assert libc.sendmmsg(ours.fileno(), ctypes.create_string_buffer(message), 1, 0) == 1
            """, imports="mmap")
        self.assertEqual(self.only(Type.WRITE, Kind.UNIX).data, SECRET.encode())
