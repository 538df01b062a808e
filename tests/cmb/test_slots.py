import pytest

from cmb.errors import OverloadedError
from cmb.runtime.slots import PASSWORD_HASHING, Slots
from matching.accounts import passwords


def test_slots_of_one_name_are_shared_and_given_back_after_a_failure():
    here, elsewhere = (Slots("test", 2, wait_seconds=0) for _ in range(2))
    for _ in range(10):
        with pytest.raises(OverloadedError), here.taken(), elsewhere.taken(), here.taken():
            pass
    with here.taken(), elsewhere.taken():
        pass


def test_passwords_are_hashed_two_at_a_time_and_a_refusal_costs_no_guess(db, client, monkeypatch):
    monkeypatch.setattr(PASSWORD_HASHING, "wait_seconds", 0)
    stored = passwords.hash_new("a long way round", email="ada@example.com", name="Ada")
    with PASSWORD_HASHING.taken(), PASSWORD_HASHING.taken():
        for _ in range(12):
            with pytest.raises(OverloadedError):
                passwords.check("a long way round", stored, email="ada@example.com")
        assert b"The server is busy" in client.post("/admin/login/", {"username": "a", "password": "b"}).content
    assert passwords.check("a long way round", stored, email="ada@example.com") == stored
