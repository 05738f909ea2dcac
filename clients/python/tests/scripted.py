"""A server that fails as it is told to, and passes all other calls on to a real one."""

import collections
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.rpc import error_details_pb2, status_pb2
from support import PATIENCE

from tensorwire.v1 import codec_pb2 as pb

METHODS = pb.DESCRIPTOR.services_by_name["CodecService"].methods_by_name
CODES = collections.defaultdict(
    lambda: grpc.StatusCode.RESOURCE_EXHAUSTED,
    UNAVAILABLE=grpc.StatusCode.UNAVAILABLE,
    STALLED=grpc.StatusCode.DEADLINE_EXCEEDED,
    VALUE_INEXACT=grpc.StatusCode.INVALID_ARGUMENT,
)
# A window that stays small, as the real server's does, so that a client cannot run far ahead.
WINDOW = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1 << 16)]
ANY_SIZE = [("grpc.max_receive_message_length", -1)]


class Scripted(grpc.GenericRpcHandler):
    def __init__(
        self, real, script, *, retry_delay_ms=1, refuse_after_bytes=0, metadata=None, changed=None
    ):
        """`changed` is the server that takes over at the entry CHANGED."""
        self.rpcs = []
        self.before_refusal = self.before_reply = lambda: None
        self._script, self._lock = list(script), threading.Lock()
        self._delay, self._after, self._metadata = retry_delay_ms, refuse_after_bytes, metadata
        self._channels = [grpc.insecure_channel(own, ANY_SIZE) for own in (real, changed or real)]
        self._real = self._channels[0]
        self._pool = ThreadPoolExecutor(8)
        self._server = grpc.server(self._pool, [self], options=WINDOW)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def close(self):
        assert self._server.stop(None).wait(PATIENCE) is not False
        for channel in self._channels:
            channel.close()
        self._pool.shutdown()

    def service(self, details):
        def handle(requests, context):
            with self._lock:
                self.rpcs.append(name)
                reason = self._script.pop(0) if self._script else None
                self._real = real = self._channels[1] if reason == "CHANGED" else self._real
            if reason not in (None, "OK", "CHANGED"):
                self._read_some(name, requests)
                self.before_refusal()
                self._refuse(reason, context)
            self.before_reply()
            try:
                yield from real.stream_stream(details.method)(requests, timeout=PATIENCE)
            except grpc.RpcError as error:
                context.set_trailing_metadata(error.trailing_metadata())
                context.abort(error.code(), error.details())

        name = details.method.rpartition("/")[2]
        return grpc.stream_stream_rpc_method_handler(handle)

    def _read_some(self, name, requests):
        left = self._after
        while left > 0:
            left -= len(getattr(pb, METHODS[name].input_type.name).FromString(next(requests)).chunk)

    def _refuse(self, reason, context):
        status = status_pb2.Status()
        if reason not in ("UNAVAILABLE", "CHANNEL_LIMIT"):
            info = error_details_pb2.ErrorInfo(reason=reason, metadata=self._metadata)
            status.details.add().Pack(info)
        if reason == "OVERLOADED":
            retry = error_details_pb2.RetryInfo()
            retry.retry_delay.FromMilliseconds(self._delay)
            status.details.add().Pack(retry)
        context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
        context.abort(CODES[reason], "as scripted")
