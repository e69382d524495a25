"""Marks pass through pipes, files and sockets, and both ends name the channel alike."""
from recording import Flag, Kind, SensorCase, Type

# Each makes the descriptors `reader` and `writer`, which are the two ends of one channel.
CHANNELS = {
    "pipe": (Kind.PIPE, "reader, writer = os.pipe()"),
    "file": (Kind.FILE, """
        writer = os.open("notes", os.O_WRONLY | os.O_CREAT)
        reader = os.open("notes", os.O_RDONLY)"""),
    "socket pair": (Kind.UNIX, "reader, writer = (end.detach() for end in socket.socketpair())"),
    "Unix stream": (Kind.UNIX, "reader, writer = connection(socket.AF_UNIX, 'stream')"),
    "Unix datagrams": (Kind.UNIX, "reader, writer = datagrams(socket.AF_UNIX, 'datagrams')"),
    "TCP": (Kind.TCP, "reader, writer = connection(socket.AF_INET, ('127.0.0.1', 0))"),
    "TCP, from the server": (Kind.TCP, "writer, reader = connection(socket.AF_INET, ('', 0))"),
    "UDP": (Kind.UDP, "reader, writer = datagrams(socket.AF_INET, ('127.0.0.1', 0))"),
}

SOCKETS = """
        def connection(family, address):
            listener, client = socket.socket(family), socket.socket(family)
            listener.bind(address), listener.listen()
            client.connect(listener.getsockname())
            return listener.accept()[0].detach(), client.detach()
        def datagrams(family, address):
            server, client = (socket.socket(family, socket.SOCK_DGRAM) for _ in range(2))
            server.bind(address)
            client.connect(server.getsockname())
            return server.detach(), client.detach()
        """


class Marks(SensorCase):
    def test_a_mark_crosses_each_kind_of_channel(self):
        for name, (kind, set_up) in CHANNELS.items():
            with self.subTest(name):
                self.python(SOCKETS + set_up + """
        join(spawn(lambda: (read("a.tfstate"), os.write(writer, b"x"))))
        assert os.read(reader, 1)""")
                write, take = self.only(Type.WRITE, kind), self.only(Type.TAKE, kind)
                self.assertEqual(write.pid, self.only(Type.FORK).pid)
                self.assertEqual(take.pid, self.only(Type.FORK).parent_pid)
                if kind in (Kind.PIPE, Kind.FILE):
                    self.assertEqual(take.id, write.id)
                else:
                    self.assertEqual(take.inode, write.inbox)
                    self.assertIn(Flag.PEER_WATCHED, write.flags)
                self.assertGreater(take.mark, write.mark)
                self.assert_before(write, take)

    def test_an_unmarked_writer_marks_nothing(self):
        self.python("""
            reader, writer = os.pipe()
            os.write(writer, b"x"), os.read(reader, 1)""")
        self.assertEqual(self.find(Type.WRITE) + self.find(Type.TAKE), [])

    def test_a_value_marks_the_channel_for_a_reader_that_waits_already(self):
        self.python("""
            reader, writer = os.pipe()
            child = spawn(lambda: os.read(reader, 1))
            os.write(writer, SECRET)
            join(child)""")
        write, take = self.only(Type.WRITE), self.only(Type.TAKE)
        self.assertEqual((take.pid, take.id), (self.only(Type.FORK).pid, write.id))
        self.assertEqual((bool(write.mark), bool(take.mark)), (False, True))

    def test_a_socket_is_marked_in_one_direction(self):
        self.python("""
            ours, theirs = socket.socketpair()
            theirs.send(b"x")
            join(spawn(lambda: (read("a.tfstate"), ours.send(b"y"))))
            ours.recv(1)""")
        self.assertTrue(self.only(Type.WRITE, Kind.UNIX).mark)
        self.assertEqual(self.find(Type.TAKE), [])

    def test_only_a_change_is_reported(self):
        self.python("""
            reader, writer = os.pipe()
            for _ in range(2):
                get_marked()
                for _ in range(5):
                    os.write(writer, b"x")""")
        self.assertEqual([write.mark for write in self.find(Type.WRITE)],
                         [read.mark for read in self.find(Type.READ)])

    def test_a_conversation_goes_quiet(self):
        self.python("""
            ours, theirs = socket.socketpair()
            child = spawn(lambda: [theirs.send(theirs.recv(1)) for _ in range(100)])
            get_marked()
            for _ in range(100):
                ours.send(b"x"), ours.recv(1)
            join(child)""")
        self.assertEqual((len(self.find(Type.WRITE)), len(self.find(Type.TAKE))), (4, 4))

    def test_a_file_that_is_emptied_loses_its_mark(self):
        self.python("""
            def put():
                os.write(os.open("notes", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), b"x")
            join(spawn(lambda: (read("a.tfstate"), put())))
            put()
            read("notes")""")
        self.assertEqual(self.only(Type.RESET).id, self.only(Type.WRITE).id)
        self.assertEqual(self.find(Type.TAKE), [])

    def test_a_marked_writer_marks_an_emptied_file_again(self):
        self.python("""
            get_marked()
            for _ in range(2):
                os.write(os.open("notes", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), b"x")""")
        self.assertEqual([event.type for event in self.events
                          if event.type in (Type.WRITE, Type.RESET)],
                         [Type.WRITE, Type.RESET, Type.WRITE])
