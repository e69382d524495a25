"""The schema and the program agree on the built-in files and on the manual's examples."""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path

from jsonschema import Draft202012Validator

SOURCE = Path(__file__).resolve().parents[2]
SCHEMA = json.loads((SOURCE / "rules/schema/rules.schema.json").read_text())


class RuleFiles(unittest.TestCase):
    def verdicts(self, text):
        """What the schema and the program find wrong with a file."""
        done = subprocess.run([os.environ["CREDTRACE"], "rules", "check", "/dev/stdin"], env={},
                              input=text, capture_output=True, text=True)
        errors = Draft202012Validator(SCHEMA).iter_errors(json.loads(text))
        return [error.message for error in errors], done.stderr

    def test_the_schema_is_valid(self):
        Draft202012Validator.check_schema(SCHEMA)

    def test_the_built_in_files_are_valid(self):
        paths = sorted(SOURCE.glob("rules/*.json"))
        self.assertTrue(paths)
        for path in paths:
            with self.subTest(path.name):
                self.assertEqual(self.verdicts(path.read_text()), ([], ""))

    def test_the_examples_of_the_manual_are_valid(self):
        examples = re.findall(r"```json\n(.*?)```", (SOURCE / "docs/rules.md").read_text(), re.S)
        self.assertTrue(examples)
        for example in examples:
            with self.subTest(example):
                self.assertEqual(self.verdicts(example), ([], ""))

    def test_a_flag_never_changes_a_built_in_kind(self):
        done = subprocess.run([os.environ["CREDTRACE"], "rules", "list", "--secret-env=JWT=a.test"],
                              env={}, capture_output=True, text=True, check=True)
        self.assertRegex(done.stdout, r"jwt +a JSON Web Token")
        self.assertRegex(done.stdout, r"jwt_env +has home +the secret named JWT")

    def test_the_list_shows_each_kinds_files(self):
        done = subprocess.run([os.environ["CREDTRACE"], "rules", "list"],
                              env={}, capture_output=True, text=True, check=True)
        self.assertRegex(done.stdout, r"a \.netrc password\n +file +\.netrc\n +file +\$NETRC\n")

    def test_both_refuse_what_is_wrong(self):
        for part in [{"version": 2}, {"rule": []}, {"credentials": [{"env": "A"}]},
                     {"credentials": [{"kind": "a", "files": [{"format": "ini"}]}]},
                     {"rules": [{"id": "a", "severity": "low", "match": {"hots": "a"}}]},
                     {"lists": {"ports": 1}}, {"lists": {"login_ports": 0}},
                     {"lists": {"secret_words": "a_b"}}, {"lists": {"random_headers": "a"}},
                     {"exceptions": [{"rule": "secret-printed"}]}]:
            with self.subTest(part):
                self.assertTrue(all(self.verdicts(json.dumps({"version": 1, **part}))))
