"""The standalone server: Roshi's HTTP protocol, without Django's request cycle."""
