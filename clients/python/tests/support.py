import collections
import contextlib
import io
import json
import os
import re
import subprocess
import threading
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from tensorwire import Retry, Tensor, TensorwireError

PATIENCE = 60
"""Seconds to wait for what should come at once."""
BRISK = Retry(backoff=0.001, max_backoff=0.001)
CASES = json.loads((Path(__file__).parents[2] / "cases.json").read_text())


def cases(kind, having="name"):
    chosen = [case for case in CASES[kind] if having in case]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["name"])


class Server:
    """The real binary, on free ports."""

    def __init__(self, *flags, address="127.0.0.1:0"):
        self._flags, self.address = flags, address
        self.start()

    def start(self):
        ports = ["--listen", self.address, "--admin-listen", "127.0.0.1:0"]
        command = [os.environ["TENSORWIRE_BIN"], "serve", "--log-format", "json", *ports]
        self._process = subprocess.Popen([*command, *self._flags], stderr=subprocess.PIPE)
        listening = json.loads(self._process.stderr.readline())
        self.address, self._admin = listening["grpc"], listening["admin"]
        self._drain = threading.Thread(target=self._process.stderr.read)
        self._drain.start()

    def kill(self):
        self._process.kill()
        self._process.wait()
        self._drain.join()
        self._process.stderr.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    def metrics(self):
        with urllib.request.urlopen(f"http://{self._admin}/metrics") as reply:
            return reply.read().decode()

    def calls(self):
        """How many calls of each method have ended. A call is counted after its reply is sent."""
        busy = re.compile(r"^tensorwire_calls_in_flight.* [1-9]\d*$", re.MULTILINE)
        deadline = time.monotonic() + PATIENCE
        while busy.search(self.metrics()):
            assert time.monotonic() < deadline, "a call never ended"
            time.sleep(0.01)
        counts = collections.Counter()
        pattern = r'^tensorwire_calls_total\{.*method="(\w+)".* (\d+)$'
        for method, count in re.findall(pattern, self.metrics(), re.MULTILINE):
            counts[method] += int(count)
        return +counts


def make_certificates(folder):
    def issue(name, *extra):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        command = ["openssl", "req", "-x509", "-days", "2", *key, *files, *extra]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    issue("ca")
    issue("other-ca")
    issue("server", *signed, "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1")
    issue("client", *signed, "-addext", "extendedKeyUsage=clientAuth")
    return folder


@contextlib.contextmanager
def fails(cause, match=None):
    """Expects a TensorwireError with this reason, or with this code if it has no reason."""
    with pytest.raises(TensorwireError, match=match) as caught:
        yield caught
    # Either side may be the first to see a deadline pass, and only the server gives a reason.
    reason = caught.value.reason if caught.value.reason != "DEADLINE" else ""
    assert (reason or caught.value.code.name) == cause


def own_call(call, *args, **options):
    """The result, or the error in its place as a batch has it."""
    try:
        return call(*args, **options)
    except TensorwireError as error:
        return error


def comparable(outcome):
    if isinstance(outcome, TensorwireError):
        return outcome.code, outcome.reason, outcome.message, outcome.remedies
    if isinstance(outcome, Tensor):
        array = outcome.array
        return vars(outcome) | {"array": (array.shape, array.dtype, array.tobytes())}
    return outcome


def ramp(*shape, dtype=np.float32):
    """Values that every signed type holds exactly, and whose period divides no chunk size."""
    return (np.arange(np.prod(shape, dtype=int)) % 251 - 125).astype(dtype).reshape(shape)


def dense_floats(array):
    """Vespa's binary form of a float tensor with the default names."""
    header = bytes([6, 1, array.ndim])
    for axis, size in enumerate(array.shape):
        header += b"\x02d%d" % axis
        header += bytes([size]) if size < 128 else (size | 1 << 31).to_bytes(4)
    return header + array.astype(">f4").tobytes()


class Pipe:
    """A reader that cannot seek, and gives at most `step` bytes at a time."""

    def __init__(self, data, step=1 << 30):
        self._file, self._step = io.BytesIO(data), step

    def read(self, size):
        return self._file.read(min(size, self._step))
