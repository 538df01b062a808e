import pytest
from django.core.management import CommandError

from matching.chat.models import Change, Message, Notification, Thread
from matching.decisions.matches import end_match

HEADER = "sender_id,recipient_id,text,at,read\n"


@pytest.fixture
def matched(load, keys):
    load("matches", "profile_id,other_id\na,b\na,c\n")
    return keys


def texts():
    return list(Message.objects.order_by("created_at").values_list("text", flat=True))


def test_a_conversation_arrives_in_order_and_in_silence(load, matched):
    rows = "a,b,last,2025-01-03,no\nb,a,'-',2025-01-01,\na,b,ok,2025-01-02,yes\na,b,ok,2025-01-02,no\n"
    assert "4 created" in load("messages", HEADER + rows)
    changes = list(Change.objects.values())
    assert "4 already known" in load("messages", HEADER + rows)
    assert texts() == ["'-'", "ok", "ok", "last"]
    assert set(Thread.objects.values_list("owner", "unread", "last_message__text")) == {
        (matched["a"], 0, "last"),
        (matched["b"], 2, "last"),
    }
    assert list(Change.objects.values()) == changes
    assert {change["kind"] for change in changes} == {"match", "history"}
    assert not Notification.objects.exists()


def test_an_id_names_a_message(load, matched):
    header = "id,sender_id,recipient_id,text,at\n"
    load("messages", header + "1,a,b,hi,2025-01-01\n1,a,b,hi,2025-01-01\n")
    load("messages", header + "1,a,b,edited,2025-01-01\n2,a,b,again,2025-01-02\n")
    assert texts() == ["hi", "again"]


@pytest.mark.thorough
def test_only_live_matches_get_messages(load, run, matched):
    end_match(matched["a"], matched["c"])
    rows = "a,b,kept,2025-01-01,\nc,a,ended,2025-01-01,\na,d,-stranger,2025-01-01,\n"
    with pytest.raises(CommandError):
        load("messages", HEADER + rows)
    assert 'line 4, column recipient_id: "d" has no match with the sender' in run.output
    load("messages", HEADER + rows, "--skip-invalid", "--rejects", "rest.csv")
    assert texts() == ["kept"]
    load("matches", "profile_id,other_id\na,d\n")
    run("load_messages", "rest.csv")
    assert sorted(texts()) == ["-stranger", "kept"]
