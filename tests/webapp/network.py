"""A member's network, which a test can cut. Unlike a browser's offline switch, it also ends open WebSockets."""

import socket
import threading
from contextlib import suppress


class Network:
    def __init__(self, port):
        self.port, self.is_cut, self.sockets = port, False, []
        self.lose_reply_to, self.lost_replies = None, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_cut = True
        while self.sockets:
            _end(self.sockets.pop())

    def mend(self):
        self.is_cut = False

    def close(self):
        self.cut()
        _end(self.listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self.listener.accept()
                if self.is_cut:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self.port))
                self.sockets += [near, far]
                doomed = threading.Event()
                threading.Thread(target=self._carry, args=(near, far, doomed, False), daemon=True).start()
                threading.Thread(target=self._carry, args=(far, near, doomed, True), daemon=True).start()

    def _carry(self, source, target, doomed, is_reply):
        with suppress(OSError):
            while data := source.recv(65536):
                if is_reply and doomed.is_set():
                    self.lose_reply_to = None
                    self.lost_replies += 1
                    self.cut()
                    break
                if not is_reply and self.lose_reply_to and self.lose_reply_to in data:
                    doomed.set()
                target.sendall(data)
        _end(source)
        _end(target)


def _end(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
