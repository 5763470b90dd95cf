"""A command running in a container, with its input and output.

The SDK takes Docker's frames apart only for a command without input, and only by blocking. Every test that drives
opencode needs both, so this reads the frames from the SDK's plain socket, as the Engine API describes them.
"""

import contextlib
import os
import socket
import struct
from collections.abc import Sequence

from approvals.base.long_calls import long_call
from sandbox.engine.client import api, explained

STDOUT = 1
HEADER = struct.Struct(">BxxxL")


class Stream:
    def __init__(self, container: str, command: Sequence[str]) -> None:
        with explained():
            running = api().exec_create(container, list(command), stdin=True)
            self._opened = api().exec_start(running, socket=True)
        # Without TLS, the SDK gives a read-only file around the socket.
        is_file = isinstance(self._opened, socket.SocketIO)
        self._socket = socket.socket(fileno=os.dup(self._opened.fileno())) if is_file else self._opened
        self._buffer = bytearray()
        self.errors = b""  # The end of its standard error.

    @long_call()
    def write(self, data: bytes) -> None:
        self._socket.settimeout(30)
        try:
            self._socket.sendall(data)
        except OSError:
            raise EOFError from None

    @long_call()
    def read(self, seconds: float) -> bytes:
        """The output that arrives within this time, if any. Raises EOFError at its end."""
        self._socket.settimeout(seconds)
        try:
            received = self._socket.recv(1 << 18)
        except TimeoutError:
            return b""
        except OSError:
            received = b""
        if not received:
            raise EOFError
        self._buffer += received
        return self._take_frames()

    def _take_frames(self) -> bytes:
        output = b""
        while len(self._buffer) >= HEADER.size:
            channel, size = HEADER.unpack_from(self._buffer)
            end = HEADER.size + size
            if len(self._buffer) < end:
                break
            if channel == STDOUT:
                output += self._buffer[HEADER.size : end]
            else:
                self.errors = (self.errors + self._buffer[HEADER.size : end])[-2000:]
            del self._buffer[:end]
        return output

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
