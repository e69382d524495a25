"""Every field outside "credtrace" is one that ECS defines, with a value of its type.

$ECS_FIELDS names generated/csv/fields.csv of github.com/elastic/ecs, which is not kept here.
"""
import csv
import ipaddress
import os

from support import Case, read_records
from traces import VERSION_1, Trace


def leaves(value, name=""):
    if not isinstance(value, dict):
        yield name, value
        return
    for key, member in value.items():
        yield from leaves(member, f"{name}.{key}" if name else key)


class EcsTest(Case):
    def test_names_and_types(self):
        with open(os.environ["ECS_FIELDS"], newline="") as listing:
            fields = {row["Field"]: row for row in csv.DictReader(listing)}
        self.credtrace("replay", VERSION_1, "--json", self.json, "--events")
        records = read_records(self.json)
        trace = Trace()
        trace.add("container", id="aa", runtime="containerd", name="web", image="web:1@sha256:bb",
                  labels=["a.b=c"], pod="web-0", pod_id="cc", namespace="shop", pod_labels=["d=e"],
                  is_sandbox=True)
        trace.leak()
        self.credtrace("replay", trace.save(self.home / "pod.trace"), "--json", self.json)
        [alert, *_] = read_records(self.json)
        self.assertEqual(alert["container"].pop("labels"), {"a_b": "c"})

        seen = set()
        for record in [*records, alert]:
            del record["credtrace"]
            for name, value in leaves(record):
                seen.add(name)
                self.assertIn(name, fields.keys())
                field = fields[name]
                self.assertEqual(isinstance(value, list), field["Normalization"] == "array", name)
                for item in value if isinstance(value, list) else [value]:
                    self.assertIsInstance(item, int if field["Type"] == "long" else str, name)
                    if field["Type"] == "ip":
                        ipaddress.ip_address(item)
        self.assertGreater(len(seen), 40)
