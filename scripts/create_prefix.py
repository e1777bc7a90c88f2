"""Creates a conda prefix from an environment file, on a machine with no conda client."""

import asyncio
import os
import sys
from pathlib import Path

import rattler
import yaml


async def create(environment_file: Path, prefix: Path) -> None:
    environment = yaml.safe_load(environment_file.read_text())
    # Only the lenient parser reads conda's "name=version=build".
    specs = [rattler.MatchSpec(spec, strict=False) for spec in environment["dependencies"]]
    records = await rattler.solve(
        environment["channels"],
        specs,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target_prefix=prefix)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
    # py-rattler's threads can crash the interpreter while it shuts down.
    os._exit(0)
