#!/usr/bin/env python3
"""Run each operation at a usual size and at ten times that. Fail if CPU time or peak memory grows over 15 times.

Each size gets a fresh service with no model. After the set-up the service is restarted, so that memory which the
set-up freed cannot hide the operation's, and warmed up in another space. A measurement ends once no background work
is pending. Linux only.

CPU is the service's process CPU clock, which includes ended threads. An operation that can be repeated runs until it
has used 50 ms at the usual size, and the same number of times at the larger size.

Memory is the peak resident size (VmHWM, reset through clear_refs) less the resident size before the operation.
For a restart, both figures are those of the new process, less those of a start on an empty store.

The ratio of two tiny values is noise, so in a ratio a value counts as at least 5 ms or 5 MB. A ratio marked with *
has its divisor raised to that floor, and so is a lower bound. The cases are in growth_cases.py.
"""

import ctypes
import os
import time
from dataclasses import dataclass
from pathlib import Path

from growth_cases import CASES, Case, restart_service
from service import Service
from trials import CONNECTION_LOST, Fault, arguments, check, peak_mb, run, settings
from workloads import add_only_option, rng, select_cases, warm_up

SIZE_FACTOR = 10
MAX_RATIO = 15
TARGET_CPU_SECONDS = 0.05
CPU_FLOOR_SECONDS = 0.005
MEMORY_FLOOR_MB = 5.0


@dataclass(frozen=True)
class Measurement:
    cpu_seconds: float
    memory_mb: float
    run_count: int = 1


def read_cpu_seconds(pid: int) -> float:
    clock_id = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock_id)):
        raise OSError(error, f"clock_getcpuclockid({pid}): {os.strerror(error)}")
    return time.clock_gettime(clock_id.value)


def measure_restart(service: Service) -> Measurement:
    restart_service(service, 0)
    service.settle()
    return Measurement(read_cpu_seconds(service.process.pid), peak_mb(service.process.pid))


def measure_operation(service: Service, case: Case, size: int, run_count: int | None) -> Measurement:
    """With no `run_count`, a repeatable operation runs until it has used TARGET_CPU_SECONDS."""
    pid = service.process.pid
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    initial_mb, initial_seconds = peak_mb(pid), read_cpu_seconds(pid)
    completed_count = 0
    while completed_count != run_count:
        case.operation(service, size)
        completed_count += 1
        if run_count is None and (
            not case.is_repeatable or read_cpu_seconds(pid) - initial_seconds >= TARGET_CPU_SECONDS
        ):
            break
    service.settle()
    return Measurement(read_cpu_seconds(pid) - initial_seconds, max(peak_mb(pid) - initial_mb, 0), completed_count)


def measure_case(binary: str, case: Case, size: int, run_count: int | None = None) -> Measurement:
    with Service(binary, "none", settings()) as service:
        empty = measure_restart(service) if case.operation is restart_service else None
        if case.set_up:
            case.set_up(service, size)
            service.settle()
            loaded = measure_restart(service)
            if empty:
                return Measurement(loaded.cpu_seconds - empty.cpu_seconds, loaded.memory_mb - empty.memory_mb)
        warm_up(service)
        return measure_operation(service, case, size, run_count)


def compare_values(usual: float, large: float, floor: float, decimals: int) -> tuple[float, str]:
    """Returns the ratio, and three table cells."""
    ratio = max(large, floor) / max(usual, floor)
    return ratio, f"{usual:>9.{decimals}f}{large:>9.{decimals}f}{ratio:>7.1f}{'*' if usual < floor else ' '}"


def run_case(binary: str, case: Case) -> bool:
    """Prints the case's row, and returns whether it passed."""
    label = f"{case.name:<46}{case.size:>6}"
    try:
        usual = measure_case(binary, case, case.size)
        large = measure_case(binary, case, case.size * SIZE_FACTOR, usual.run_count)
    except (Fault, RuntimeError, *CONNECTION_LOST) as error:
        print(f"{label}  FAILED: {error}", flush=True)
        return False
    cpu_ratio, cpu_cells = compare_values(usual.cpu_seconds, large.cpu_seconds, CPU_FLOOR_SECONDS, 3)
    memory_ratio, memory_cells = compare_values(usual.memory_mb, large.memory_mb, MEMORY_FLOOR_MB, 1)
    has_passed = max(cpu_ratio, memory_ratio) <= MAX_RATIO
    print(f"{label}{usual.run_count:>6}{cpu_cells}{memory_cells}{'' if has_passed else ' FAILED'}", flush=True)
    return has_passed


def main() -> None:
    parser = arguments(__doc__)
    add_only_option(parser)
    args = parser.parse_args()
    cases = select_cases(CASES, args.only)
    columns = "".join(f"{unit:>9}{f'at {SIZE_FACTOR}x':>9}{'ratio':>7} " for unit in ("CPU s", "peak MB"))
    print(f"{'case':<46}{'size':>6}{'runs':>6}{columns}")
    failed_names = []
    for case in cases:
        rng.seed(args.seed)
        if not run_case(args.binary, case):
            failed_names.append(case.name)
    check(not failed_names, f"an error or a ratio above {MAX_RATIO} in: {'; '.join(failed_names)}")


if __name__ == "__main__":
    run(main)
