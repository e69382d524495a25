"""A call that came to nothing before is still reported once something has changed."""
import socket
import threading

from recording import Kind, SensorCase, Type


class Repeats(SensorCase):
    def test_a_pipe_that_gets_a_mark_between_two_reads(self):
        self.python("""
            reader, writer = os.pipe()
            for _ in range(5):
                os.write(writer, b"x"), os.read(reader, 1)
            join(spawn(lambda: (read("a.tfstate"), os.write(writer, b"x"))))
            os.read(reader, 1)""")
        self.only(Type.TAKE, Kind.PIPE)

    def test_a_file_that_gets_a_mark_between_two_reads(self):
        self.write("notes", "ordinary")
        self.python("""
            file = os.open("notes", os.O_RDWR)
            for _ in range(5):
                os.pread(file, 4, 0)
            join(spawn(lambda: (read("a.tfstate"), os.write(file, b"x"))))
            os.pread(file, 4, 0)""")
        self.only(Type.TAKE, Kind.FILE)

    def test_a_descriptor_that_comes_to_be_a_credential_file(self):
        self.write("notes", "ordinary")
        self.python("""
            for name in ["notes"] * 5 + ["a.tfstate"]:
                file = os.open(name, os.O_RDONLY)
                os.read(file, 8), os.close(file)""")
        self.assertEqual(self.only(Type.READ).data, b"contents")

    def test_a_folder_that_gets_a_telling_name_between_two_opens(self):
        self.write("other/credentials", "contents")
        self.python("""
            os.chdir("other")
            for _ in range(5):
                os.close(os.open("credentials", os.O_RDONLY))
            os.rename("../other", "../.aws")
            os.open("credentials", os.O_RDONLY)""")
        self.assertEqual(self.only(Type.OPEN).text, str(self.home / ".aws/credentials"))

    def test_a_folder_that_is_renamed_from_outside_the_watch(self):
        def rename_when_asked():
            with listener, listener.accept()[0]:
                (self.home / "other").rename(self.home / ".aws")

        self.write("other/credentials", "contents")
        listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=rename_when_asked, daemon=True).start()
        self.python("""
            os.chdir("other")
            for _ in range(5):
                os.close(os.open("credentials", os.O_RDONLY))
            socket.create_connection(ADDRESS).recv(1)
            os.open("credentials", os.O_RDONLY)""", ADDRESS=listener.getsockname())
        self.assertEqual(self.only(Type.OPEN).text, str(self.home / ".aws/credentials"))

    def test_a_file_that_is_opened_by_its_own_name_and_then_by_a_link(self):
        (self.home / "b.tfstate").symlink_to(self.write("ordinary", "contents"))
        self.python("""
            for name in ["ordinary"] * 5 + ["b.tfstate"]:
                os.close(os.open(name, os.O_RDONLY))""")
        self.assertEqual(self.only(Type.OPEN).texts[2], "b.tfstate")
