from random import Random

import pytest

from matching.screening import contact_details, fingerprints


@pytest.mark.parametrize(
    ("found", "texts"),
    {
        "a link": [
            "https://x.example",
            "see hotpics.com!",
            "t.me/lily",
            "hotpics (dot) com",
            "hotpics dot net",
            "hotpics[.]xyz",
            "hotpics . com",
            "h o t p i c s . c o m",
            "hotpics.\u0441\u043em",
            "hot\u200bpics.c\u200bom",
            "lily22.club",
        ],
        "a phone number": [
            "+1 (202) 555-0143",
            "2 0 2 5 5 5 0 1 4 3",
            "two oh two five five five 0143",
            "2o2 555 o143",
            "\u2461\u24ea\u2461 555 0143",
            "call 555-0143",
        ],
        "a handle": [
            "@lily_x",
            "IG: lilyx",
            "Hi! Insta - lilyx",
            "sn4p lily_x",
            "add me on telegram",
            "my snap is lilyx",
            "lily99 on kik",
            "T.e.l.e.g.r.a.m lilyx22",
            "\N{GHOST} lilyx22",
            "look up lily_x on the blue app",
        ],
        "an e-mail address": ["lily@example.org", "lily at gmail"],
        None: [
            "I like hiking.In the summer I swim.",
            "I survived the dot com years",
            "Lisbon 2001-2005 2007-2012",
            "Born 12.03.1990, 5'11, 180 cm",
            "1 2 3 4 5 6 7 8 9",
            "One in 1,000,000,000",
            "Happiest @home, or @ the beach",
            "I don't have Instagram. I snap photos on film.",
            "I love \N{GHOST} stories and the U.S.S.R. in old films",
            "Moved here in 2019. Class of 2012, marathons in 2021, 2022 and 2023",
            "I design websites, and look up recipes online",
            "Charleston, SC - born and raised. Not on instagram - sorry",
            "ASP.NET developer, free @noon. I follow formula1",
            "Люблю горы и море",
        ],
    }.items(),
)
def test_contact_details_are_found_through_disguises(found, texts):
    assert {text: contact_details.find(text) for text in texts} == dict.fromkeys(texts, found)


def test_small_edits_keep_a_text_alike_and_other_texts_are_not():
    random = Random(1)
    texts = [["".join(random.choices("abcdefghijklmnop", k=5)) for _ in range(30)] for _ in range(50)]
    prints = [set(fingerprints.of(" ".join(words))) for words in texts]
    for words, own in zip(texts, prints, strict=True):
        edited = set(fingerprints.of("Hi!! " + ", ".join([*words[:9], "other", *words[10:]]).upper()))
        assert [other for other in prints if len(other & edited) >= fingerprints.ALIKE_FROM] == [own]
    assert fingerprints.of("Hey, how is your week going?") == []
