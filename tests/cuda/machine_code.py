"""Reports the registers, spills and serial load trips of each kernel in some cubins.

usage: machine_code.py NVDISASM CUBIN...

A trip is a load from global memory that must return before the next can start. A thread issues its
instructions in order. Each load names one of six scoreboards, and each instruction names those that
it waits for. This follows every path through a kernel, once round each loop, and counts the waits
on the longest. It fails if a kernel spills, or has more than MOST_TRIPS.
"""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

MOST_TRIPS = 6
SCOREBOARDS = 6

# A label, or an instruction with the two words that encode it.
LINE = re.compile(
    r"^(?P<label>\.L_x_\d+):"
    r"|/\*[0-9a-f]+\*/\s+(?P<text>[^;\n]*);\s*/\* 0x\w+ \*/\s*/\* 0x(?P<high>\w+) \*/",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Instruction:
    text: str
    high_word: int

    @property
    def opcode(self) -> str:
        return re.sub(r"^@\S+\s+", "", self.text).split()[0].split(".")[0]

    # From Volta on, these are bits 110 to 112 and 116 to 121 (Jia and others, 2018).
    @property
    def scoreboard(self) -> int:
        return self.high_word >> 46 & 7

    @property
    def waits_for(self) -> list[int]:
        return [i for i in range(SCOREBOARDS) if self.high_word >> (52 + i) & 1]

    @property
    def falls_through(self) -> bool:
        is_conditional = re.search(r"^@|\bU?P\d|\.DIV|\.CONV", self.text)
        return bool(is_conditional) or self.opcode not in ("BRA", "EXIT", "RET")


def count_trips(code: list[Instruction | str]) -> int:
    """A state is the trip in which each scoreboard's loads return, and then the present trip."""
    arriving: dict[str, list[int]] = {}
    state: list[int] | None = [0] * (SCOREBOARDS + 1)
    most = 0
    for step in code:
        if isinstance(step, str):
            state = latest(state, arriving.get(step))
        elif state is not None:
            state[-1] = max([state[-1], *(state[i] for i in step.waits_for)])
            if step.opcode in ("LDG", "LD") and step.scoreboard < SCOREBOARDS:
                state[step.scoreboard] = state[-1] + 1
            most = max(most, *state)
            if step.opcode in ("BRA", "BRX"):
                for label in re.findall(r"\.L_x_\d+", step.text):
                    arriving[label] = latest(state, arriving.get(label)) or []
            state = state if step.falls_through else None
    return most


def latest(*states: list[int] | None) -> list[int] | None:
    reached = [state for state in states if state]
    return [max(trips) for trips in zip(*reached, strict=True)] or None


def measure(nvdisasm: str, cubin: Path) -> dict[str, tuple[int, int, int]]:
    listing = subprocess.check_output([nvdisasm, "-c", "-hex", cubin], text=True)
    _, *pieces = re.split(r"^\.text\.(\w+):$", listing, flags=re.MULTILINE)
    kernels = {}
    for name, body in zip(pieces[::2], pieces[1::2], strict=True):
        code = [
            m["label"] or Instruction(m["text"], int(m["high"], 16)) for m in LINE.finditer(body)
        ]
        registers = 1 + max(map(int, re.findall(r"\bR(\d+)", body)))
        spills = sum(isinstance(step, Instruction) and step.opcode == "STL" for step in code)
        kernels[name] = (registers, spills, count_trips(code))
    return kernels


def main() -> None:
    nvdisasm, cubins = sys.argv[1], sorted(map(Path, sys.argv[2:]))
    with ThreadPoolExecutor() as pool:
        measured = list(pool.map(lambda cubin: measure(nvdisasm, cubin), cubins))
    # Every product has the same small kernels around `multiply`, so only their worst is shown.
    rows: dict[str, tuple[int, ...]] = {}
    for cubin, kernels in zip(cubins, measured, strict=True):
        for name, counts in kernels.items():
            key = f"{name}: {cubin.stem}" if name == "multiply" else name
            rows[key] = tuple(map(max, counts, rows.get(key, counts)))
    print("registers spills trips  kernel")
    for key, (registers, spills, trips) in sorted(rows.items()):
        print(f"{registers:9} {spills:6} {trips:5}  {key}")
    # A product loads its matrix, so a count of none means that the listing was not understood.
    products = [trips for key, (_, _, trips) in rows.items() if key.startswith("multiply")]
    if not products or not all(products):
        sys.exit("There is no product, or one seems to load nothing")
    failed = [key for key, (_, spills, trips) in rows.items() if spills or trips > MOST_TRIPS]
    if failed:
        sys.exit(f"These spill, or have more than {MOST_TRIPS} trips: {failed}")


if __name__ == "__main__":
    main()
