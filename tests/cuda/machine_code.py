"""Reports the registers, spills and serial load trips of each kernel in some cubins.

usage: machine_code.py NVDISASM CUBIN...

A trip is a load from global memory that must return before the next can start. A thread issues its
instructions in order. Each load names one of six scoreboards, and each instruction names those that
it waits for. This follows every path through a kernel, once round each loop, and counts the waits
on the longest. It fails if a kernel spills, or exceeds MOST_TRIPS or MOST_REGISTERS.
"""

import re
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

MOST_TRIPS = 6
MOST_REGISTERS = 128
SCOREBOARDS = 6
INSTRUCTION_BYTES = 16

# An instruction's address and text, and the two words that encode it.
LINE = re.compile(r"/\*([0-9a-f]+)\*/\s+([^;\n]*);\s*/\* 0x\w+ \*/\s*/\* 0x(\w+) \*/")


@dataclass(frozen=True)
class Instruction:
    address: int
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


def count_trips(code: list[Instruction]) -> int:
    """A state is the trip in which each scoreboard's loads return, and then the present trip."""
    arriving: dict[int, list[int] | None] = {}
    state: list[int] | None = [0] * (SCOREBOARDS + 1)
    most = 0
    for step in code:
        if step.address in arriving:
            state = latest(state, arriving[step.address])
        if state is None:
            continue
        state[-1] = max([state[-1], *(state[i] for i in step.waits_for)])
        if step.opcode in ("LDG", "LD") and step.scoreboard < SCOREBOARDS:
            state[step.scoreboard] = state[-1] + 1
        most = max(most, *state)
        if step.opcode == "BRX":
            sys.exit(f"This does not follow an indirect branch: {step.text}")
        if step.opcode == "BRA":
            target = int(re.findall(r"0x\w+", step.text)[-1], 16)
            arriving[target] = latest(state, arriving.get(target))
        state = state if step.falls_through else None
    return most


def latest(*states: list[int] | None) -> list[int] | None:
    reached = [state for state in states if state]
    return [max(trips) for trips in zip(*reached, strict=True)] or None


def kernels_in(cubin: Path) -> dict[str, bytes]:
    """A cubin is an ELF file, with a section of code for each kernel."""
    data = cubin.read_bytes()
    table, size, count, of_names = struct.unpack_from("<40xQ10xHHH", data)
    sections = [struct.unpack_from("<I20xQQ", data, table + n * size) for n in range(count)]
    names = data[sections[of_names][1] :]
    named = {names[at : names.index(0, at)].decode(): (start, n) for at, start, n in sections}
    return {
        name.removeprefix(".text."): data[start : start + n]
        for name, (start, n) in named.items()
        if name.startswith(".text.")
    }


def measure(nvdisasm: str, kernels: list[bytes]) -> dict[bytes, tuple[int, int, int]]:
    """nvdisasm is slow to start, so it is given all the kernels at once."""
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(b"".join(kernels))
        listing = subprocess.check_output([nvdisasm, "-b", "SM90", "-hex", file.name], text=True)
    left = [
        Instruction(int(at, 16), text, int(high, 16)) for at, text, high in LINE.findall(listing)
    ]
    if len(left) * INSTRUCTION_BYTES != sum(map(len, kernels)):
        sys.exit("The listing was not understood")
    measured = {}
    for kernel in kernels:
        code, left = (
            left[: len(kernel) // INSTRUCTION_BYTES],
            left[len(kernel) // INSTRUCTION_BYTES :],
        )
        registers = 1 + max(map(int, re.findall(r"\bR(\d+)", " ".join(s.text for s in code))))
        spills = sum(step.opcode == "STL" for step in code)
        measured[kernel] = (registers, spills, count_trips(code))
    return measured


def main() -> None:
    cubins = {Path(path).stem: kernels_in(Path(path)) for path in sys.argv[2:]}
    measured = measure(sys.argv[1], sorted({c for ks in cubins.values() for c in ks.values()}))
    # Every product has the same small kernels around `multiply`, so only their worst is shown.
    rows: dict[str, tuple[int, ...]] = {}
    for cubin, kernels in cubins.items():
        for name, code in kernels.items():
            key, counts = f"{name}: {cubin}" if name == "multiply" else name, measured[code]
            rows[key] = tuple(map(max, counts, rows.get(key, counts)))
    print("registers spills trips  kernel")
    for key, (registers, spills, trips) in sorted(rows.items()):
        print(f"{registers:9} {spills:6} {trips:5}  {key}")
    # A product loads its matrix, so a count of none means that the listing was not understood.
    products = [trips for key, (_, _, trips) in rows.items() if key.startswith("multiply")]
    if not products or not all(products):
        sys.exit("There is no product, or one seems to load nothing")
    failed = [k for k, n in rows.items() if n[0] > MOST_REGISTERS or n[1] or n[2] > MOST_TRIPS]
    if failed:
        sys.exit(f"These spill, or have too many registers or trips: {failed}")


if __name__ == "__main__":
    main()
