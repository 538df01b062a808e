"""The ASGI front: it talks to clients, so that no thread waits for one."""
