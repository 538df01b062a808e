"""The web processes of `cmb serve`. Each listens by itself, so the kernel shares out clients."""

import gc
import os
import socket
import sys
from argparse import ArgumentParser

from cmb.runtime.supervisor import supervise

BACKLOG = 4096


def serve(application: str, host: str, port: int, connections: int) -> None:
    import uvicorn  # The parent process stays small without these.

    from cmb.web import protocols

    protocols.Http.most_connections = connections
    config = uvicorn.Config(
        application,
        loop="uvloop",
        http=protocols.Http,
        ws=protocols.WebSocket,
        ws_max_size=protocols.LARGEST_MESSAGE,
        ws_per_message_deflate=False,  # It would take more memory than all the rest of a connection.
        ws_ping_interval=None,
        interface="asgi3",
        lifespan="off",
        backlog=BACKLOG,
        proxy_headers=False,  # CMB_TRUSTED_PROXIES decides.
        server_header=False,
        access_log=False,
        log_config=None,
        log_level="error",
        timeout_keep_alive=int(2 * protocols.PATIENCE_SECONDS),
        timeout_graceful_shutdown=10,
    )
    config.load()  # Before it listens, and outside the event loop, where Django allows no queries.
    gc.freeze()  # Each request leaves cycles, and collecting those need not walk all that was imported.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server(
        (host, port), family=family, backlog=BACKLOG, reuse_port=True, dualstack_ipv6=host == "::"
    )
    uvicorn.Server(config).run([listener])


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument("application")
    parser.add_argument("--host", required=True)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--connections", type=int, required=True, help="for each process")
    parser.add_argument("--workers", type=int, help="run so many processes, and restart any that ends")
    options = parser.parse_args()
    if options.workers:
        command = [sys.executable, "-m", "cmb.web.server", options.application, f"--host={options.host}"]
        command += [f"--port={options.port}", f"--connections={options.connections}"]
        supervise({f"web process {number + 1}": command for number in range(options.workers)}, os.environ, lambda: None)
    else:
        serve(options.application, options.host, options.port, options.connections)


if __name__ == "__main__":
    main()
