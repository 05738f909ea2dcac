"""The codec beside memcpy, Vespa's Java and numpy. Beside the peers, all allocate their result."""

import json
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from compare import peers
from compare.programs import CLIENT_CORE, Programs, medians, read_line, running
from compare.report import Row, faster, share

JAVA = ["java", "-XX:+UseSerialGC", "-XX:+UseTransparentHugePages", "-XX:+AlwaysPreTouch"]
# Small results are fastest in a young generation that stays in the cache.
HEAPS = {"small": ["-Xms256m", "-Xmn8m"], "large": ["-Xms2g", "-Xmn1g"]}
PEER = Path(__file__).parents[1] / "vespa/Peer.java"
WARM_UP_SECONDS = 2.5


def beside_memcpy(programs: Programs, *flags: str) -> Iterator[Row]:
    for line in subprocess.check_output([programs.kernels, "--json", *flags]).splitlines():
        row = json.loads(line)
        ours, memcpy = (f"{row[key]:.1f} GB/s" for key in ("ours", "memcpy"))
        yield Row(row["work"], ours, "memcpy", memcpy, row["ours"] / row["memcpy"])


def pairs(programs: Programs) -> Iterator[Row]:
    """For each option, the middle and the worst of all pairs."""
    options = defaultdict(list)
    for row in sorted(beside_memcpy(programs, "--pairs"), key=lambda row: row.ratio):
        option, _, pair = row.work.partition(": ")
        options[option].append(replace(row, work=pair))
    for option, rows in sorted(options.items()):
        yield replace(
            rows[len(rows) // 2], work=f"{option.capitalize()}: the median of {len(rows)}"
        )
        yield replace(rows[0], work=f"At worst: {rows[0].work}")


@dataclass(frozen=True)
class Case:
    name: str
    type: str
    array: peers.Array
    blob: bytes
    form: str = "Binary"

    def encoded(self) -> bytes:
        if self.form == "Binary":
            return self.blob
        digits = self.array.astype(">f4").tobytes().hex().upper()
        values = digits if self.form == "JsonHex" else [float(str(cell)) for cell in self.array]
        return json.dumps({"type": self.type, "values": values}, separators=(",", ":")).encode()

    def is_encoded(self, output: bytes) -> bool:
        if self.form != "Json":
            return output == self.encoded()
        return np.array_equal(np.array(json.loads(output)["values"], np.float32), self.array)


def dense(cell_type: str, cells: int) -> tuple[Case, bytes]:
    array = np.random.default_rng(1).normal(0, 20 if cell_type == "int8" else 0.05, cells)
    array = array.astype({"double": "f8", "int8": "i1"}.get(cell_type, "f4"))
    if cell_type == "bfloat16":
        array.view("<u2")[::2] = 0
    header = peers.dense_header(cell_type, array.shape)
    name = f"{cells if cells < 1 << 20 else f'{cells >> 20}M'} {cell_type} cells"
    blob = bytes(peers.encode(header, cell_type, array))
    return Case(name, f"tensor<{cell_type}>(x[{cells}])", array, blob), header


def beside_peers(programs: Programs) -> Iterator[Row]:
    for cells in 768, 16 << 20:
        for cell_type in peers.CELL_TYPES:
            case, header = dense(cell_type, cells)
            encode = partial(peers.encode, header, cell_type, case.array)
            decode = partial(peers.decode, len(header), cell_type, case.blob)
            assert np.array_equal(decode(), case.array)
            yield from compare(programs, "encode", case, 1, (encode, 1))
            yield from compare(programs, "decode", case, 1, (decode, 1))

    patches = dense("int8", 1030 * 16)[0].array.reshape(1030, 16)
    blocks = (f"{len(str(i)):c}{i}".encode() + row.tobytes() for i, row in enumerate(patches))
    blob = b"\x07\x03\x01\x01p\x01\x01v\x10" + peers.binary_int(1030) + b"".join(blocks)
    mixed = Case("1,030 blocks of 16 int8", "tensor<int8>(p{},v[16])", patches, blob)
    floats = dense("float", 768)[0]
    as_hex = Case("768 floats as hex", floats.type, floats.array, floats.blob, "JsonHex")
    as_json = Case("768 floats as JSON", floats.type, floats.array, floats.blob, "Json")
    for case, encoding, decoding in (mixed, 3, 6), (as_hex, 10, 10), (as_json, 3, 3):
        yield from compare(programs, "encode", case, encoding, None)
        yield from compare(programs, "decode", case, decoding, None)

    matrix = dense("float", 4096 * 4096)[0].array.reshape(4096, 4096)
    transpose = partial(peers.encode, peers.dense_header("float", matrix.shape), "float", matrix.T)
    ty = "tensor<float>(y[4096],x[4096])"
    case = Case("4096 x 4096 floats, transposed", ty, matrix, bytes(transpose()))
    yield from compare(programs, "encode", case, None, (transpose, 10))


def compare(
    programs: Programs,
    direction: str,
    case: Case,
    java_target: float | None,
    numpy: tuple[Callable[[], object], float] | None,
) -> Iterator[Row]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))

        def start(command: list[str], given: bytes, plain: bytes) -> Callable[[], float]:
            """Starts a worker, and checks its output. `plain` is what decoding must give."""
            files = [folder / "input", folder / "output"]
            files[0].write_bytes(given if direction == "encode" else case.encoded())
            worker = stack.enter_context(running([*command, *map(str, files)], CLIENT_CORE))
            measure = partial(ask, worker)
            measure()
            output = files[1].read_bytes()
            assert case.is_encoded(output) if direction == "encode" else output == plain, command
            return measure

        job, elements = [direction, case.form, case.type], case.array.tobytes()
        ours = start([programs.worker, *job, case.array.dtype.name], elements, elements)
        others: list[tuple[str, Callable[[], float], float]] = []
        if java_target:
            heap = HEAPS["small" if len(elements) < 1 << 20 else "large"]
            command = [*JAVA, *heap, "-cp", programs.classpath, str(PEER), *job]
            java = start(command, case.blob, case.blob)
            warm = time.monotonic() + WARM_UP_SECONDS
            while time.monotonic() < warm:
                java()
            others.append(("Vespa's Java", java, java_target))
        if numpy:
            others.append(("numpy", partial(time_here, numpy[0], len(elements)), numpy[1]))
        own, *theirs = medians(ours, *(measure for _, measure, _ in others))
    for (name, _, target), seconds in zip(others, theirs, strict=True):
        yield faster(f"{direction.capitalize()} {case.name}", own, name, seconds, target)


def scaling(programs: Programs) -> Iterator[Row]:
    """Ten times the rows, and the labels, which are not numbers and so are checked for duplicates."""

    def timed(job: list[str], *inputs: bytes) -> tuple[list[float], bytes]:
        """The seconds for each input, and the last one's output."""
        with ExitStack() as stack:
            folder, measures = Path(stack.enter_context(TemporaryDirectory())), []
            for number, data in enumerate(inputs):
                files = [folder / f"{number}", folder / f"{number}.out"]
                files[0].write_bytes(data)
                command = [programs.worker, *job, *map(str, files)]
                measures.append(partial(ask, stack.enter_context(running(command, CLIENT_CORE))))
            return medians(*measures), files[1].read_bytes()

    def sparse(form: str, count: int) -> bytes:
        labels = [f"k{index}" for index in range(count)]
        if form == "Binary":
            blocks = "".join(f"{len(label):c}{label}\x01" for label in labels).encode()
            return b"\x05\x03\x01\x01k" + peers.binary_int(count) + blocks
        return json.dumps(dict.fromkeys(labels, 1)).encode()

    for form in "Binary", "Json", "Literal":
        job = ["decode", form, "tensor<int8>(k{})", "int8"]
        (few, many), output = timed(job, sparse(form, 100_000), sparse(form, 1_000_000))
        assert output == b"\x01" * 1_000_000
        yield share(f"Decode a million labels, {form.lower()}", many, "100,000 labels", few, None)

    row = np.ones(384, np.float32).tobytes()
    job = ["encode-rows", "Hex", "tensor<bfloat16>(x[384])", "float32"]
    (few, many), output = timed(job, row * 50_000, row * 500_000)
    assert output == b"3F80" * 384 * 500_000
    yield share("Encode 500,000 rows of 384 floats", many, "50,000 rows", few, 11.5)


def ask(worker: "subprocess.Popen[str]") -> float:
    print(file=worker.stdin, flush=True)
    return float(read_line(worker))


def time_here(work: Callable[[], object], size: int) -> float:
    batch, runs, start = range((1 << 18) // size + 1), 0, time.perf_counter()
    while time.perf_counter() - start < 0.05:
        for _ in batch:
            work()
        runs += len(batch)
    return (time.perf_counter() - start) / runs
