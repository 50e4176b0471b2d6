"""Installs conda-forge's micromamba into a folder, on a machine that has pip and no conda."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def fetch(prefix: str) -> None:
    records = await solve(["conda-forge"], ["micromamba"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


asyncio.run(fetch(sys.argv[1]))
