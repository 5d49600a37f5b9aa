"""Asks perf and varsnoop for a spec's sites, and for where the variables are at each."""

import hashlib
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from kernel_file import KernelFile

MAX_PROBES = "--max-probes=20000"
DEFINITION = re.compile(r"^p:\S+ ([\w.]+)\+(\d+)(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class PerfSite:
    addresses: tuple[int, ...]  # perf names a symbol, and several may have that name
    values: dict[str, str]


def run_tool(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def perf_sites(kernel: KernelFile, spec: str) -> list[PerfSite]:
    kept = kernel.cache / f"perf-{hashlib.sha1(spec.encode()).hexdigest()}"
    if not kept.exists():
        command = ("perf", "probe", "-k", str(kernel.path), MAX_PROBES, "-D")
        kept.write_text(run_tool(*command, f"{spec} $vars").stdout
                        or run_tool(*command, spec).stdout)
    return [PerfSite(tuple(symbol.address + int(offset) for symbol in kernel.named[name]),
                     dict(re.findall(r" (\w+)=([^: ]+)", values)))
            for name, offset, values in DEFINITION.findall(kept.read_text())]


def our_sites(kernel: KernelFile, varsnoop: Path, spec: str) -> dict[int, dict[str, str]]:
    """For each site's address, the variables that have a location."""
    command = (str(varsnoop), "-k", str(kernel.path), MAX_PROBES)
    definitions = run_tool(*command, "-D", spec)
    if definitions.returncode not in (0, 1):
        raise RuntimeError(f"varsnoop -D '{spec}' ended with {definitions.returncode}")
    addresses = [kernel.address_of("_text") + int(offset)
                 for offset in re.findall(r" _text\+(\d+)", definitions.stdout)]
    if not addresses:
        return {}
    listing = run_tool(*command, "-n", "--json", f"{spec} $vars")
    if listing.returncode:
        raise RuntimeError(f"varsnoop -n '{spec} $vars': {listing.stderr}")
    return {address: {name: value["location"] for name, value in json.loads(line)["args"].items()
                      if value["available"]}
            for address, line in zip(addresses, listing.stdout.splitlines(), strict=True)}
