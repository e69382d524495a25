"""The checks of the tree's layout fail on trees that break their rules."""
import os
import pathlib
import subprocess
import tempfile
import unittest

import tags

CHECK = pathlib.Path(__file__).resolve().parents[2] / "cmake/check_layers.cmake"
LAYERS = """
set(layers_of_. include bpf|user)
set(layers_of_user low high)
set(layers_of_user/high api.h first second *)
"""
GOOD_TREE = {
    "layers.cmake": LAYERS,
    "include/shared.h": "#include <stddef.h>\n",
    "bpf/hook.h": '#include "shared.h"\n',
    "user/low/low.h": '#include "shared.h"\n',
    "user/high/api.h": '#include "low/low.h"\n',
    "user/high/first/first.h": '#include "high/api.h"\n',
    "user/high/second/second.h": '#include "high/first/first.h"\n',
    "user/high/state.h": '#include "high/second/second.h"\n',
    "user/high/main.c": '#include "state.h"\n',
}


class TreeTest(unittest.TestCase):
    def make_tree(self, files):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        root = pathlib.Path(folder.name)
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        return root


class Layers(TreeTest):
    def check(self, more_files):
        root = self.make_tree({**GOOD_TREE, **more_files})
        return subprocess.run([os.environ.get("CMAKE", "cmake"), f"-DROOT={root}",
                               f"-DLAYERS={root}/layers.cmake", "-P", CHECK],
                              capture_output=True, text=True)

    def assert_refused(self, name, text, message):
        result = self.check({name: text})
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(f"{name}:{message}", result.stderr)

    def test_includes_that_point_down_pass(self):
        result = self.check({})
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_the_message_names_file_line_and_rule(self):
        self.assert_refused(
            "user/low/bad.c", '/* a; [b */\n\n#include "low/low.h"\n#include "high/api.h"\n',
            "4: error: user/low may not include user/high: the order is low < high")

    def test_every_spelling_of_an_include_counts(self):
        for line in ("#include <high/api.h>", ' #  include "../high/api.h" /* why; not */'):
            self.assert_refused("user/low/bad.c", line, "1: error: user/low may not include")

    def test_subfolders_have_an_order_too(self):
        for header in ("high/second/second.h", "high/state.h"):
            self.assert_refused("user/high/first/bad.c", f'#include "{header}"',
                                "1: error: user/high/first may not include user/high/")

    def test_shared_headers_include_nothing_else(self):
        self.assert_refused("include/bad.h", '#include "low/low.h"',
                            "1: error: include may not include user")

    def test_peers_do_not_include_each_other(self):
        self.assert_refused("user/low/bad.c", '#include "../../bpf/hook.h"',
                            "1: error: user may not include bpf")

    def test_a_new_folder_needs_a_place(self):
        self.assert_refused("user/high/third/new.c", "", "1: error: user/high/third is in no layer")


class Tags(TreeTest):
    def test_a_second_definition_is_found(self):
        root = self.make_tree({"user/a.c": "static struct item {\n} one;",
                               "bpf/b.h": "/* An\nitem. */\nenum item { ONE };"})
        self.assertEqual(tags.duplicates(root), {"item": ["bpf/b.h:3", "user/a.c:1"]})

    def test_uses_comments_and_kernel_types_are_not_definitions(self):
        root = self.make_tree({"user/a.c": "struct file { int fd; };",
                               "user/b.c": "struct file *f; /* struct file { */",
                               "bpf/lib/kernel.h": "struct file { int f_mode; };"})
        self.assertEqual(tags.duplicates(root), {})
