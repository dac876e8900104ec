"""What this machine can do at best. Run as a script, it prints the Rates as JSON."""

import json
import os
import socket
import sys
import threading
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

import common


@dataclass(frozen=True)
class Rates:
    flops: float
    """A second, in a single-precision matrix product."""
    memory: float
    """Bytes a second that all cores read."""
    disk: float
    """Bytes a second that are written and flushed."""
    socket: float
    """Bytes a second over the loopback."""
    flush: float
    """Seconds to put a small file on the disk."""
    trip: float
    """Seconds to connect over the loopback, ask and be answered."""
    process: float
    """Seconds to run a program that does nothing."""

    def __str__(self) -> str:
        return (
            f"{self.flops / 1e9:,.0f} GFLOP/s; memory {self.memory / 1e9:.0f} GB/s; disk "
            f"{self.disk / 1e9:.1f} GB/s and {self.flush * 1e3:.2f} ms a file; loopback "
            f"{self.socket / 1e9:.1f} GB/s and {self.trip * 1e3:.2f} ms a request; "
            f"{self.process * 1e3:.1f} ms a process"
        )


def _best(action: common.Action) -> float:
    return common.best_of(lambda _: action, {"repeats": 7, "patience": 0.2})[0]


def _write(path: Path, payload: bytes) -> None:
    with path.open("wb") as file:
        file.write(payload)
        file.flush()
        os.fsync(file.fileno())
    path.unlink()


def _exchange_seconds(payload: bytes) -> float:
    with socket.create_server(("127.0.0.1", 0)) as server:

        def answer() -> None:
            while True:
                with server.accept()[0] as connection:
                    if not connection.recv(1):
                        return
                    connection.sendall(payload)

        def ask() -> None:
            with socket.create_connection(server.getsockname()) as client:
                client.sendall(b"?")
                client.recv_into(received, len(payload), socket.MSG_WAITALL)

        received, thread = bytearray(len(payload)), threading.Thread(target=answer)
        thread.start()
        seconds = _best(ask)
        socket.create_connection(server.getsockname()).close()
        thread.join()
    return seconds


def measure(folder: Path) -> Rates:
    square, tall = np.ones((2048, 2048), np.float32), np.ones((1 << 17, 1024), np.float32)
    payload = os.urandom(1 << 20) * 32
    return Rates(
        flops=2 * len(square) ** 3 / _best(lambda: square @ square),
        memory=tall.nbytes / _best(lambda: tall @ tall[0]),
        disk=len(payload) / _best(lambda: _write(folder / "probe", payload)),
        socket=len(payload) / _exchange_seconds(payload),
        flush=_best(lambda: _write(folder / "probe", b"!")),
        trip=_exchange_seconds(b"!"),
        process=min(common.measure(["true"]).seconds for _ in range(5)),
    )


if __name__ == "__main__":
    print(json.dumps(asdict(measure(Path(sys.argv[1])))))
