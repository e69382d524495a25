"""Finds the struct, union and enum tags that the program defines more than once."""
import collections
import pathlib
import re
import sys

FOLDERS = ("user", "include", "bpf")
# The kernel's own types keep the kernel's names, since BPF relocates them by name.
KERNEL_TYPES = re.compile(r"bpf/(.*/)?(kernel|arch)\.h")
COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""",
                                re.DOTALL)
DEFINITION = re.compile(r"\b(?:struct|union|enum)\s+(?:__attribute__\s*\(\(.*?\)\)\s*)?(\w+)\s*\{")


def duplicates(root):
    """Maps each tag that two files define to the places of its definitions."""
    places = collections.defaultdict(dict)
    for path in sorted(path for folder in FOLDERS for path in (root / folder).rglob("*.[ch]")):
        name = path.relative_to(root).as_posix()
        if KERNEL_TYPES.fullmatch(name):
            continue
        code = COMMENT_OR_LITERAL.sub(lambda found: "\n" * found[0].count("\n"),
                                      path.read_text(encoding="utf-8"))
        for found in DEFINITION.finditer(code):
            # One file may define a tag twice, in the two branches of an #if.
            places[found[1]].setdefault(name, code.count("\n", 0, found.start()) + 1)
    return {tag: [f"{name}:{line}" for name, line in lines.items()]
            for tag, lines in sorted(places.items()) if len(lines) > 1}


if __name__ == "__main__":
    repeated = duplicates(pathlib.Path(__file__).resolve().parents[2])
    for tag, where in repeated.items():
        print(f"{tag} has {len(where)} meanings:", *where)
    sys.exit(bool(repeated))
