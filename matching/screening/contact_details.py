"""Finds links, addresses, phone numbers and handles. Every pattern is bounded or possessive, so time is linear."""

import re

from matching.screening.plain_text import closed_up, plain

_ENDINGS = "com|net|org|info|biz|xyz|io|ru|cn|tk|ly|gg|cc|vip|icu|app|edu|pw|ws|cfd|sbs|co\\.uk"
# These are words too, and people leave out the space after a full stop.
_WORD_ENDINGS = (
    "me|co|to|us|in|it|is|be|at|de|fr|es|nl|uk|ca|au|br|eu|ee|tv|gl|ai|top|fun|club|site|online|live|link|love|date"
    "|dating|chat|shop|store|space|website|page|bio|click|cam|sex|porn|xxx|lol|pro|win|one|life|world|today"
)
_DOT = r"(?:[(\[{<*_-] ?(?:\.|d[o0]t|punto|point) ?[)\]}>*_-]|\bd[o0]t\b)"
_LINK = re.compile(
    rf"""h(?:tt|xx)ps?\ ?:\ ?/ | \bwww\ ?(?:\.|dot\b)\ ?\w
    | (?<=[a-z0-9]{{2}})(?!(?<=\basp)\.net)\.(?:{_ENDINGS}|c0m)\b(?!')
    | (?<=[a-z0-9])\ ?\.\ ?(?:{_ENDINGS}|{_WORD_ENDINGS})(?:/|\ /\ )\w
    | (?<=[a-z0-9])(?:\ \.\ |\.\ |\ ?,)(?:c[o0]m|xyz)(?=$|[/.!])
    | (?<=[a-z0-9])\ \.\ (?:{_ENDINGS})\b
    | (?<=[a-z0-9])[(\[{{]\.[)\]}}][a-z]{{2}}""",
    re.VERBOSE,
)
_SPELT_DOT = re.compile(rf"(?<![a-z0-9])([a-z0-9]++) ?{_DOT} ?(?:{_ENDINGS}|c0m|{_WORD_ENDINGS})\b")
# What comes before "dot com" when it is no address.
_NOT_A_HOST = frozenset("a an the of my in at for first last post pre and that during big polka".split())  # noqa: SIM905
# Here a word-like ending is enough, since no sentence ends in such a word.
_ODD_HOST = re.compile(rf"(?<=[a-z])(?:\d{{1,4}}|-[a-z]{{2,20}})\.(?!(?:in|it|is|to|at|be)\b)(?:{_WORD_ENDINGS})\b")
_MAILBOX = re.compile(
    r"\w(?: ?@ ?| at | ?[(\[]at[)\]] ?)(?:g ?mail|hotmail|protonmail|ymail)\b|\w@[a-z0-9-]{2,40}\.[a-z]{2}"
)

_DIGIT_WORDS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
_DIGITS = {word: str(digit) for digit, word in enumerate(_DIGIT_WORDS)} | {"oh": "0"}
_DIGIT_WORD = re.compile("|".join(_DIGITS))
_NUMBER = re.compile(r"\d(?:[ .()*_/|~-]{0,3}+(?:\d|[ol](?![a-km-np-z]))){6,}+")
_YEARS_OR_DATES = re.compile(r"\b(?:\d\d?[./-]\d\d?[./-](?:19|20)?\d\d|(?:19|20)\d\d)\b")
_CALL_ME = re.compile(r"(?:\+|\b(?:call|text|txt|phone|number|cell|whatsapp|sms|tel)\b\D{0,12})$")

_LEET = {"a": "[a4@]", "e": "[e3]", "i": "[i1!]", "o": "[o0]", "s": "[s5$]", "l": "[l1]", " ": "[ .-]?"}
_SERVICES = (
    "insta gram,insta,ig,snap chat,snap,sc,tele gram,tg,whats app,kik,we chat,discord,skype,tik tok,twitter,viber"
    ",cash app,venmo,fansly,hangouts,line id,signal id"
)
_SPELLINGS = "".join(_LEET.get(letter, letter) for letter in _SERVICES).replace(",", "|")
_SERVICE = re.compile(rf"(?<![a-z0-9])(?:{_SPELLINGS})(?![a-z0-9'])")
_ODD_NAME = r"(?:[a-z]{2,30}+(?:\d|_|\.[a-z]{1,30}+[\d_])\w*+|_\w{3})"
_AFTER_SERVICE = re.compile(
    rf" ?(?:[:=@]|-?>) ?@?[a-z_][\w.]{{2}}|(?: (?:is|me|at|id|name|handle|as))*+[ ,-]{{1,3}}@?{_ODD_NAME}"
)
_INVITATION = re.compile(
    r"\b(?:add|find|follow|dm|message|msg|text|write|reach|contact|hmu|hit)(?: me)?(?: up)? (?:on|at|via|in)(?: my)? $"
)
_MINE, _IS = re.compile(r"\bmy $"), re.compile(r"(?: (?:name|handle|id|username))? is [a-z_][\w.]{3,30}+(?: ?$|[,!)])")
# "Insta - lilyx", and not "Charleston, SC - born and raised".
_NEW_CLAUSE, _DASHED = re.compile(r"(?:^|[.!?|] |\bmy )$"), re.compile(r" - ?[a-z_][\w.]{2}")
_NAME_ON = re.compile(rf"\b{_ODD_NAME} on $")
_AT_NAME = re.compile(r"(?<![\w@#$%&*!])@(?!(?:home|work|night|noon|least|times?|school|the)\b)[a-z_][\w.]{3}")
# Whatever the service is called.
_LOOK_UP = re.compile(rf"\b(?:look up|search(?: for)?|(?:add|find|follow|dm) me(?: as| at)?):? {_ODD_NAME}")
_PAID_PAGE = re.compile(r"\b[o0]n[l1]yf[a4]n[s5z]\b")


def find(text: str) -> str | None:
    """What it holds, such as "a link", or None."""
    text = closed_up(plain(text.replace("\N{GHOST}", " snap ")))  # Snapchat's logo.
    if "@" in text or "mail" in text:
        if _MAILBOX.search(text):
            return "an e-mail address"
        if _AT_NAME.search(text):
            return "a handle"
    if _has_link(text):
        return "a link"
    if _has_phone_number(text):
        return "a phone number"
    return "a handle" if _has_handle(text) else None


def _has_link(text: str) -> bool:
    if _LINK.search(text) or ("." in text and _ODD_HOST.search(text)):
        return True
    return any(found[1] not in _NOT_A_HOST for found in _SPELT_DOT.finditer(text))


def _has_phone_number(text: str) -> bool:
    text = _DIGIT_WORD.sub(lambda word: _DIGITS[word[0]], text)
    for found in _NUMBER.finditer(text):
        digits = re.sub(r"[^\dol]", "", found[0])
        is_ordinary = len(set(digits)) < 3 or digits in "012345678910" or digits.startswith(("314159", "8675309"))
        if is_ordinary or not any(map(str.isdigit, _YEARS_OR_DATES.sub("", found[0]))):
            continue
        if 9 <= len(digits) <= 30 or _CALL_ME.search(_before(found)):
            return True
    return False


def _has_handle(text: str) -> bool:
    for service in _SERVICE.finditer(text):
        before = _before(service)
        if _AFTER_SERVICE.match(text, service.end()) or _INVITATION.search(before) or _NAME_ON.search(before):
            return True
        if _NEW_CLAUSE.search(before) and _DASHED.match(text, service.end()):
            return True
        if _MINE.search(before) and _IS.match(text, service.end()):
            return True
    return bool(_PAID_PAGE.search(text) or _LOOK_UP.search(text))


def _before(found: re.Match[str]) -> str:
    return found.string[max(0, found.start() - 40) : found.start()]
