"""How many cores this process may keep busy."""

import math
import os
from contextlib import suppress
from pathlib import Path

# Within a container, its own control group is at this place.
_CONTROL_GROUP = Path("/sys/fs/cgroup")
# The files that hold a quota of CPU time and its period, in versions 2 and 1 of control groups.
_QUOTA_FILES = ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]


def usable_cores(group: Path = _CONTROL_GROUP) -> int:
    """Count the cores that the process may run on, but no more than a container's quota pays for."""
    cores = os.process_cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # with no quota, it is "max" or -1
            quota, period = (int(word) for name in names for word in (group / name).read_text().split())
            cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores
