"""docs/architecture.md names only functions and files that exist."""
import pathlib
import re
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/architecture.md").read_text()


class Architecture(unittest.TestCase):
    def test_each_function_is_defined(self):
        source = "".join(path.read_text() for folder in ("bpf", "include", "user")
                         for path in (ROOT / folder).rglob("*.[ch]"))
        defined = set(re.findall(r"^\w[^\n(;=]*?\b(\w+)\([^;{]*\)\n\{", source, re.MULTILINE))
        named = set(re.findall(r"`(\w+)\(\)`", PAGE))
        self.assertTrue(named)
        self.assertEqual(named - defined, set())

    def test_each_path_exists(self):
        paths = re.findall(r"`((?:bpf|cmake|include|rules|scripts|tests|user)/[^`]*)`", PAGE)
        self.assertTrue(paths)
        self.assertEqual([path for path in paths if not (ROOT / path).exists()], [])
