"""Prints the licences of the libraries that are compiled into the binary, as those licences ask."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LICENCE_NAMES = ("LICENSE", "LICENCE", "COPYING", "NOTICE")


def output_of(*command: str) -> str:
    return subprocess.check_output(command, cwd=ROOT, text=True)


def main() -> None:
    tree = output_of("cargo", "tree", "--locked", "--package=credence", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = output_of("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple")

    print("Credence includes these libraries. Their source is on crates.io, and their licences follow the list.\n")
    users_by_text: dict[str, set[str]] = defaultdict(set)
    for package in json.loads(metadata)["packages"]:
        is_ours = package["source"] is None
        if is_ours or (package["name"], f"v{package['version']}") not in linked:
            continue
        print(f"{package['name']} {package['version']}: {package['license'] or 'see below'}")
        # Subfolders hold the licences of bundled C and C++ code, such as RocksDB's.
        for path in sorted(Path(package["manifest_path"]).parent.rglob("*")):
            if path.name.upper().startswith(LICENCE_NAMES) and path.is_file():
                users_by_text[path.read_text(errors="replace").strip()].add(package["name"])
    for text, users in users_by_text.items():
        print(f"\n{'=' * 80}\n{', '.join(sorted(users))}\n\n{text}")


if __name__ == "__main__":
    main()
