"""Rounds of drand's quicknet. The chain is fixed here: a key taken from a record would prove nothing."""

import hashlib
import math
from datetime import UTC, datetime

from py_arkworks_bls12381 import GT, G1Point, G2Point

CHAIN = "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971"
PUBLIC_KEY = (
    "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c8c4b450b6a0a6c3ac6a5776a2d106451"
    "0d1fec758c921cc22b0e17e63aaf4bcb5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a"
)
GENESIS = 1692803367
PERIOD_SECONDS = 3
DOMAIN = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_"


def first_round_from(moment: datetime) -> int:
    return max(1, math.ceil((moment.timestamp() - GENESIS) / PERIOD_SECONDS) + 1)


def time_of(round_number: int) -> datetime:
    return datetime.fromtimestamp(GENESIS + (round_number - 1) * PERIOD_SECONDS, UTC)


def address_of(round_number: int) -> str:
    """Where a person can read the round. The product never fetches it."""
    return f"https://api.drand.sh/{CHAIN}/public/{round_number}"


def is_signature_of(round_number: int, signature: str) -> bool:
    try:
        point = G1Point.from_compressed_bytes(bytes.fromhex(signature))  # Also checks the subgroup.
    except ValueError:
        return False
    # A second spelling of one signature would be a second seed to choose from.
    if point.to_compressed_bytes().hex() != signature:
        return False
    message = G1Point.hash_to_curve(hashlib.sha256(round_number.to_bytes(8)).digest(), DOMAIN)
    key = G2Point.from_compressed_bytes(bytes.fromhex(PUBLIC_KEY))
    return GT.pairing_check([point, -message], [G2Point(), key])
