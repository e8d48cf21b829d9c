"""Checks that the hot loops of an aarch64 build are vector code.

    python .ci/neon.py FOLDER/isa_baseline.o

Where a compiler has no instruction for a vector operation, it silently goes lane by lane. The
results stay right, so no other test would notice.
"""

import re
import subprocess
import sys
from collections import Counter

COMPARISONS = "cmeq.16b cmeq.8h cmeq.4s cmeq.2d"
SUMS = "fadd.2d fmul.2d"
# What each kernel's loops must hold, as the instruction and its lanes.
KERNELS = {
    "count_by_strips": COMPARISONS,
    "count_by_contest": COMPARISONS,
    "count_rows_by_contest": COMPARISONS,
    "count_by_classes": "cmeq.16b umin.16b umax.16b",
    "count_long_strip": "cmeq.16b umax.4s",
    "count_by_sorting": "umin.16b smin.8h",
    "run_narrowing": "sqxtn.2s sqxtn.4h uzp1.16b",
    "look_up_labels": "tbl.16b",
    "transpose": "zip1.16b zip1.8h zip1.4s zip1.2d",
    "add_votes": "cmeq.4s",
    "argmax_of_floats": "fcmgt.4s",
    "argmax_of_doubles": "fcmgt.2d",
    "add_moments": SUMS,
    "add_row_moments": SUMS,
    "add_floats": SUMS,
    "add_doubles": SUMS,
    "multiply_floats": "fmul.2d",
    "multiply_costs": SUMS,
    "sort_doubles": "fmin.2d fmax.2d",
    "exponentials": SUMS,
    "logarithms": SUMS,
    "close_squared": SUMS,
    "close_zero_one": SUMS,
    "weigh_moments": SUMS,
    "multiply_single_probabilities": "fmul.2d",
    "add_threshold_votes": "fcmgt.4s fcmgt.2d",
    "tally_int16": "smin.8h cmeq.8h",
}
CONDITIONAL_BRANCH = re.compile(r"b\.\w+|[ct]bn?z")


def disassemble(path: str) -> list[tuple[str, str]]:
    """Each function's name and code. GCC may make several copies of one, with suffixes."""
    command = ["aarch64-linux-gnu-objdump", "--disassemble", "--no-show-raw-insn", path]
    listing = subprocess.check_output(command, text=True)
    return re.findall(r"^\w+ <(\w+).*>:\n((?:.+\n)+)", listing, re.MULTILINE)


def count_in_loops(code: str) -> Counter[str]:
    """Instructions between a backward branch and its target, as `fadd.2d` or, if scalar, `fadd`."""
    lines = re.findall(r"^ *(\w+):\t(\S+)\t?(.*)", code, re.MULTILINE)
    in_loop: set[int] = set()
    for address, operation, operands in lines:
        if CONDITIONAL_BRANCH.fullmatch(operation):
            target = operands.partition(" <")[0].split()[-1]
            in_loop.update(range(int(target, 16), int(address, 16)))
    counts: Counter[str] = Counter()
    for address, operation, operands in lines:
        if int(address, 16) in in_loop:
            lanes = re.match(r"v\d+(\.\d+\w)", operands)
            counts[operation + (lanes[1] if lanes else "")] += 1
    return counts


def find_faults(kernel: str, functions: list[tuple[str, str]]) -> list[str]:
    copies = [count_in_loops(code) for name, code in functions if name == kernel]
    if not copies:
        return [f"{kernel} is not a function of its own. If it was renamed, update KERNELS."]
    counts = sum(copies, Counter())
    faults = []
    for wanted in KERNELS[kernel].split():
        # A few scalar operations may join the lanes' sums.
        n_scalar = counts[wanted.partition(".")[0]]
        if counts[wanted] <= 2 * n_scalar:
            faults.append(
                f"{kernel} has {counts[wanted]} {wanted} in loops, and {n_scalar} scalar."
            )
    return faults


def main(path: str) -> None:
    functions = disassemble(path)
    if faults := [fault for kernel in KERNELS for fault in find_faults(kernel, functions)]:
        sys.exit("\n".join(faults))
    print(f"The loops of all {len(KERNELS)} kernels are NEON code.")


if __name__ == "__main__":
    main(*sys.argv[1:])
