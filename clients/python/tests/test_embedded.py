"""What is particular to running the codec in the process."""

import io
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import tensorwire_embedded
from support import PATIENCE, dense_floats, fails, ramp

from tensorwire import Embedded, TensorwireError

# Hours of work, from a few bytes to a few.
ENDLESS = "codec.encode(np.broadcast_to(np.int8(0), (2**31 - 1, 10**5)), 'tensor(k{},x[])', drop_zeros=True)"
# Work that stays in one call of the codec for seconds.
LONG = "codec.encode(np.zeros((2**11, 2**20), np.int8), 'tensor(k{},x[])', drop_zeros=True)"


def python(code):
    start = "import numpy as np, tensorwire\n"
    return subprocess.Popen([sys.executable, "-c", start + code], stdout=subprocess.PIPE, text=True)


def printed(code):
    with python(code) as process:
        out = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0
    return out.strip()


def outcome(call, *args, **options):
    try:
        return call(*args, **options)
    except TensorwireError as error:
        return error.code, error.reason, error.message, error.remedies, error.problem


def test_without_its_package_it_says_what_to_install():
    code = """
import sys
sys.modules["tensorwire_embedded"] = None
try:
    tensorwire.Embedded()
except ImportError as error:
    print(error)
"""
    assert "pip install ./clients/python/embedded" in printed(code)


def test_a_repeated_call_gives_what_the_server_gives(blocking_client):
    """Calls that are alike share a plan, so each of these differs from another in one thing."""
    codec, square = Embedded(), np.array([[1, -2], [3, 4]], np.float32)
    arrays = [
        *(square, square.T, square[::-1], square.astype(">f4"), square.view(np.int32)),
        *(square / 2, square * 100, square.ravel(), square.astype(ml_dtypes.bfloat16)),
        np.ma.masked_less(square, 0),
    ]
    options = [
        *({}, {"scale": 0.0}, {"scale": -0.0}, {"scale": 2}, {"saturate": True}),
        *({"labels": ["a", "b"]}, {"labels": ("c", "d")}, {"indexed_dimensions": ("y", "x")}),
    ]
    for type in None, "int8", "tensor(y[2],x[2])", "tensor(k{},x[2])", "tensor(k{},a{})", "tensor(":
        for format in "binary", "json", "object":
            for given in options:
                for array in arrays:
                    expected = outcome(blocking_client.encode, array, type, format=format, **given)
                    for _ in range(2):
                        assert (
                            outcome(codec.encode, array, type, format=format, **given) == expected
                        )


def test_an_array_is_read_in_place():
    codec, array = Embedded(), np.ones((4096, 2048), np.float32)
    tracemalloc.start()
    try:
        for given in array, array.T:
            codec.encode(given, pack_bits=True)
            codec.encode_rows(given, pack_bits=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < array.nbytes / 4


def test_threads_share_one():
    codec = Embedded()

    def work(seed):
        arrays = [ramp(size) + seed for size in (3, 700, 40_000)] * 30
        return all(codec.encode(array) == dense_floats(array) for array in arrays)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(8)))


def test_other_threads_run_during_long_work():
    codec, zeros = Embedded(), np.zeros((2**8, 2**20), np.int8)
    interval, began, ended = sys.getswitchinterval(), threading.Event(), threading.Event()

    def work():
        began.set()
        codec.encode(zeros, "tensor(k{},x[])", drop_zeros=True)
        ended.set()

    # Now a thread keeps the GIL until it lets go.
    sys.setswitchinterval(1000)
    try:
        (thread := threading.Thread(target=work)).start()
        began.wait()
        assert not ended.is_set()
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert ended.is_set()


@pytest.mark.parametrize("work", [ENDLESS, LONG])
def test_ctrl_c_ends_long_work(work):
    code = f"""
import signal
codec = tensorwire.Embedded()
signal.signal({signal.SIGALRM}, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.1)
try:
    {work}
except KeyboardInterrupt as interrupt:
    print("interrupted")
"""
    assert printed(code) == "interrupted"


def test_a_deadline_ends_long_work_and_is_pickled():
    codec = pickle.loads(pickle.dumps(Embedded(timeout=0.05)))
    with pytest.raises(TensorwireError, match="DEADLINE_EXCEEDED"):
        codec.encode(np.zeros((2**11, 2**20), np.int8), "tensor(k{},x[])", drop_zeros=True)


def test_a_claim_of_more_memory_than_there_is_fails():
    codec, huge = Embedded(), "tensor(x[2000000000],y[100000])"
    for call in (
        lambda: codec.decode("{}", huge, format="literal"),
        lambda: codec.decode_rows(["{}"] * 3, huge, format="literal"),
        lambda: codec.convert("{}", huge, format="literal"),
        lambda: codec.convert("{}", huge, format="literal", to_format="json"),
        lambda: codec.encode(np.broadcast_to(1.0, (2_000_000_000, 100_000)), huge),
        lambda: codec.encode_stream(
            io.BytesIO(bytes(1 << 20)),
            io.BytesIO(),
            "tensor(y[],x[])",
            shape=(10**9, 10**7),
            dtype="f4",
        ),
    ):
        with fails("MEMORY_LIMIT"):
            call()


def test_so_does_one_of_more_than_the_process_may_have():
    code = """
import resource
codec = tensorwire.Embedded()
with open("/proc/self/statm") as sizes:
    limit = int(sizes.read().split()[0]) * resource.getpagesize() + 2**26
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for call, data, options in [
    (codec.decode, "{}", {}),
    (codec.decode_rows, ["{}"], {}),
    (codec.convert, "{}", {"to_format": "json"}),
]:
    try:
        call(data, "tensor(x[100000000])", format="literal", **options)
    except tensorwire.TensorwireError as error:
        print(error.reason)
"""
    assert printed(code).split() == ["MEMORY_LIMIT"] * 3


@pytest.mark.parametrize("type", ["tensor<float>(x[2])", "tensor<float>(k{})"])
def test_so_do_more_rows_than_memory_holds(client, type):
    for call in client.encode_rows, client.encode_batch:
        with fails("MEMORY_LIMIT"):
            call(np.broadcast_to(np.float32(1), (2**36, 2)), type)
    for call in client.decode_rows, client.decode_batch:
        with fails("MEMORY_LIMIT"):
            call(np.broadcast_to(np.str_("{}"), (2**40,)), type, format="literal")


def test_small_results_that_add_up_are_refused_in_time(monkeypatch):
    """The machine is one with 100 MiB free, less what this call has taken."""
    codec, rows = Embedded(), np.broadcast_to(np.int8(1), (2**15, 2**13))
    monkeypatch.setattr(
        tensorwire_embedded, "free_memory", lambda: (100 << 20) - tracemalloc.get_traced_memory()[0]
    )
    tracemalloc.start()
    try:
        assert len(codec.encode_rows(rows[: 2**12])) == 2**12
        with fails("MEMORY_LIMIT"):
            codec.encode_rows(rows)
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()


def test_a_child_that_is_forked_during_a_call_can_make_its_own():
    """One thread stops in every function of its first calls, while another forks."""
    code = """
import os, signal, sys, threading, warnings
from concurrent.futures import ThreadPoolExecutor
warnings.simplefilter("ignore", DeprecationWarning)
def work():
    codec, type = tensorwire.Embedded(), "tensor(k{},x[2])"
    codec.decode_rows(codec.encode_rows([{"a": [1, 2]}, {"b": np.ones(2)}], type), type)
def fork():
    if not (child := os.fork()):
        signal.alarm(30)
        work()
        os._exit(0)
    return os.waitpid(child, 0)[1]
seen, modules = set(), set(sys.modules)
def stop(frame, event, argument):
    if frame.f_code not in seen:
        seen.add(frame.f_code)
        if status := other.submit(fork).result():
            os._exit(1)
with ThreadPoolExecutor(1) as other:
    sys.settrace(stop)
    work()
    sys.settrace(None)
print(len(seen) > 50, set(sys.modules) - modules)
"""
    assert printed(code) == "True set()"
