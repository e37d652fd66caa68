"""copy_licences.py CONDA_PREFIX UNPACKED_WHEEL: adds the licence of each package whose code is in the wheel."""

import json
import shutil
import sys
from pathlib import Path

# These are compiled into the program, so no file of theirs is in the wheel.
COMPILED_IN = {"cli11", "fmt", "howardhinnant_date", "libgcc", "libstdcxx", "nlohmann_json", "tomlplusplus"}
DYGRAPHS_LICENCE = Path("/usr/share/doc/libjs-dygraphs/copyright")


def main() -> None:
    prefix, wheel = map(Path, sys.argv[1:])
    bundled = {f"lib/{library.name}" for library in wheel.glob("*.data/data/lib/oomcast/bundled/*")}
    (information,) = wheel.glob("*.dist-info")
    folder = information / "licenses" / "bundled"
    folder.mkdir(parents=True)
    listed = []
    for path in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(path.read_text())
        if package["name"] in COMPILED_IN or bundled.intersection(package["files"]):
            listed.append(f"{package['name']} {package['version']}, from conda-forge: {package.get('license')}\n")
            texts = Path(package["extracted_package_dir"]) / "info" / "licenses"
            if texts.is_dir():
                shutil.copytree(texts, folder / package["name"])
    listed.append("dygraphs 2, from Debian: MIT\n")
    if DYGRAPHS_LICENCE.exists():
        (folder / "dygraphs").mkdir()
        shutil.copy(DYGRAPHS_LICENCE, folder / "dygraphs")
    (folder / "PACKAGES").write_text("".join(listed))


if __name__ == "__main__":
    main()
