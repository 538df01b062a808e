"""People use the app in Chromium, against `cmb serve`."""

import json
import re

import httpx
import pytest
from playwright.sync_api import expect

from matching.demo.portraits import draw_portrait

pytestmark = pytest.mark.browser

PASSWORD = "tulips in the rain"
MARKUP = "<img src=x onerror=hacked=1>"


def ask_for_code(phone, email):
    phone.open()
    phone.press("Create an account")
    phone.fill("E-mail address", email)
    phone.press("Send me a code")
    phone.is_at("Check your e-mail")


def sign_up(phone, name, gender, seeks):
    phone.fill("First name", name)
    phone.fill("Date of birth", "1994-03-09")
    phone.page.get_by_role("radio", name=gender, exact=True).check()
    phone.page.get_by_role("checkbox", name=seeks, exact=True).check()
    phone.press("Use my location")
    phone.sees("Found you.")
    phone.fill("Password", "password")
    phone.press("Create my account")
    phone.sees("too easy to guess")
    phone.look("sign-up")
    phone.fill("Password", PASSWORD)
    phone.press("Create my account")


def onboard(phone, bio, *seeds):
    files = [{"name": "me.png", "mimeType": "image/png", "buffer": draw_portrait(one, long_hair=True)} for one in seeds]
    phone.page.get_by_label("Add photos").set_input_files([*files, files[0] | {"buffer": b"no picture"}])
    phone.sees("not a picture that we can read")
    expect(phone.page.get_by_alt_text("Your photo")).to_have_count(len(seeds))
    phone.look("onboarding-photos")
    phone.press("Continue")
    phone.fill("Bio", bio)
    phone.fill("Answer 1", "Coffee, then the sea.")
    phone.page.get_by_role("spinbutton", name="Height").fill("171")
    phone.page.get_by_role("combobox", name="Religion").select_option("buddhist")
    phone.look("onboarding-about")
    phone.press("Continue")
    phone.is_at("Who is for you?")
    phone.look("onboarding-preferences")
    phone.press("Start meeting people")


def test_two_people_join_match_and_talk_through_a_lost_network(new_service, new_phone):
    service = new_service(CMB_WEB_APP="1", CMB_DEMO="1")  # Without `--demo`, that variable counts for nothing.
    with service.serving():
        starter = "from matching.people.attributes import declarations as d, loading"
        service.run("shell", "-c", f"{starter}; loading.load(d.read(d.STARTER.read_bytes()))")
        assert httpx.get(f"{service.url}/demo/", trust_env=False).status_code == 404
        ada, ben = new_phone(service), new_phone(service)

        # She types the code, and he taps the link.
        ask_for_code(ada, "ada@example.com")
        ada.fill("Code", "00000000")
        ada.press("Continue")
        ada.sees("That code is wrong")
        ada.look("code")
        ada.fill("Code", service.mail_to("ada@example.com")[0])
        ada.press("Continue")
        sign_up(ada, "Ada", "Woman", "Men")
        onboard(ada, MARKUP, 1, 2)
        ada.is_at("Nobody here yet")
        ada.look("empty-feed")
        ask_for_code(ben, "ben@example.com")
        ben.open(service.mail_to("ben@example.com")[1])
        ben.sees("You are joining as ben@example.com")
        assert "ticket" not in ben.page.url
        sign_up(ben, "Ben", "Man", "Women")
        onboard(ben, "I bake.", 3)
        ben.sees(MARKUP)
        expect(ben.page.locator(".facts")).to_have_text(re.compile(r"^Height in cm171$"))  # Religion is hidden.

        # A dealbreaker hides her, and the empty feed says so.
        for least, heading in (("240", "Nobody here yet"), ("160", "Ada")):
            ben.press("Preferences")
            if least == "240":
                ben.page.get_by_text("Height in cm").click()
            ben.fill("At least", least)
            ben.look("dealbreakers")
            ben.press("Save")
            ben.is_at(heading)
            if least == "240":
                ben.sees("Loosening your dealbreaker “Height in cm”")

        # With no network he passes, thinks again and likes her. All three outlast a reload.
        ben.page.evaluate("navigator.serviceWorker.ready")
        ben.network.cut()
        ben.page.keyboard.press("ArrowLeft")
        ben.is_at("You are offline")
        ben.press("Undo the last pass", "Like photo 1, with a note")
        ben.fill("Add a note", "Which beach?")
        ben.look("note")
        ben.press("Send like")
        ben.page.reload()
        ben.sees("Offline · 3 things to send")
        ben.look("offline-feed")
        ada.tab("Likes")
        ada.is_at("No likes waiting")
        ben.network.mend()
        ada.page.get_by_role("button", name="Which beach?").click()
        ada.is_at("Ben likes your photo")
        ada.look("like")
        ada.press("Like")
        for phone in (ada, ben):
            phone.is_at("a match")
            phone.press("Say hello")
            phone.has_messages("Which beach?")

        ada.page.get_by_role("textbox", name="Message").press_sequentially("Gu")
        ben.sees("Ada is typing…")
        ada.say("Guincho")
        ben.has_messages("Which beach?", "Guincho")
        ada.sees("· Read")

        # His message arrives, but its reply is lost with the network. Both go on writing.
        ben.network.lose_reply_to = b"Windy!"
        ben.say("Windy!")
        ada.has_messages("Which beach?", "Guincho", "Windy!")
        ben.sees("Offline")
        ben.say("Saturday?")
        ada.say(MARKUP)
        ada.sees("· Sent")
        ben.page.reload()
        ben.has_messages("Which beach?", "Guincho", "Windy!", "Saturday?")
        ben.sees("Waiting for a connection")
        ben.look("offline-chat")
        ben.network.mend()
        for phone in (ada, ben):
            phone.has_messages("Which beach?", "Guincho", "Windy!", MARKUP, "Saturday?")
        assert ben.network.lost_replies == 1

        ada.page.get_by_role("button", name="Take this message back").last.click()
        ada.press("Take it back")
        ben.has_messages("Which beach?", "Guincho", "Windy!", "Message taken back", "Saturday?")
        ada.press("Back")
        ada.is_at("Chats")
        ben.say("Hello?")
        ben.say("Answer me")
        expect(ada.page.locator(".row .badge")).to_have_text("2 unread")

        # She reports a message, which blocks him. He takes his data and leaves.
        ada.page.get_by_role("link", name="Answer me").click()
        ada.page.get_by_role("button", name="Report this message").last.click()
        ada.page.get_by_role("radio", name="Harassment").check()
        ada.look("report")
        ada.press("Send report")
        ada.is_at("No matches yet")
        ben.is_at("This conversation has ended")
        ben.sees("Report Ada")
        ada.tab("You")
        ada.press("Privacy")
        ada.page.get_by_role("switch", name="Pause").check()
        ada.sees("Saved.")
        ada.fill("Their phone number", "boss@example.com")
        ada.press("Hide from them")
        ada.sees("bo…@example.com")
        ada.look("privacy")
        ada.press("Unblock Ben")
        ada.sees("You have blocked nobody.")
        ada.tab("Discover")
        ada.is_at("You are paused")

        ben.press("Back")
        ben.tab("You")
        with ben.page.expect_download() as download:
            ben.press("Download my data")
        assert json.dumps(json.loads(download.value.path().read_text())).count("Windy!") == 1
        ben.press("Delete my account")
        ben.look("delete")
        ben.press("Delete for good")
        ben.sees("Your account has been deleted.")
        assert ben.page.evaluate("localStorage.length") == 0

        ada.tab("You")
        ada.press("Sign out", "Sign in")
        ada.fill("E-mail address", "ada@example.com")
        ada.fill("Password", "not my password")
        ada.press("Sign in")
        ada.sees("The address or the password is wrong.")
        ada.look("sign-in")
        ada.fill("Password", PASSWORD)
        ada.press("Sign in")
        ada.is_at("You are paused")


def like_when_found(phone, name):
    for _ in range(10):
        if phone.page.locator(".stage h2").inner_text().startswith(f"{name},"):
            phone.look(f"feed-{name.lower()}")
            return phone.press("Like")
        phone.press("Pass")
    pytest.fail(f"{name} is not among the first cards.")


def test_two_windows_of_the_demo_match_and_enter_a_raffle(new_service, new_phone):
    service = new_service()
    service.run("prepare_demo", service.url, "--people", "300")
    with service.serving("--demo"):
        assert service.console.read_text().split()[:2] == ["App", f"{service.url}/app/"]
        ana = new_phone(service)
        rui = new_phone(service, beside=ana)
        for phone, name in ((ana, "Ana"), (rui, "Rui")):
            phone.open()
            phone.is_at("Try the demo")
            phone.look("welcome")
            phone.press(f"Continue as {name}")
        like_when_found(ana, "Rui")
        like_when_found(rui, "Ana")
        for phone in (rui, ana):
            phone.is_at("a match")
            phone.look("match")
            phone.press("Say hello")
        said = ["Hello! Coffee by the river?", "Only if there is cake.", "I know just the place. Saturday at ten?"]
        for number, text in enumerate(said):
            (rui, ana)[number % 2].say(text)
            (ana, rui)[number % 2].has_messages(*said[: number + 1])
        ana.say("See you there")
        ana.sees("· Read")
        ana.look("chat")
        ana.press("Back")
        ana.is_at("Chats")
        ana.look("chats")
        ana.tab("Likes")
        ana.is_at("Likes")
        ana.look("likes")

        # More cards than a page holds go by without a repeat, a wait, or a request for each.
        ana.tab("Discover")
        ana.is_at("Discover")
        sent = []
        ana.page.on("request", lambda one: one.url.endswith("/swipes/") and sent.append(one.post_data_json["swipes"]))
        for _ in range(25):
            expect(ana.page.locator(".stage article")).to_be_visible()
            ana.page.keyboard.press("ArrowLeft")
        ana.page.mouse.move(300, 300)
        ana.page.mouse.down()
        ana.page.mouse.move(100, 300, steps=4)
        ana.page.mouse.up()
        ana.page.wait_for_function("() => !Object.keys(sessionStorage).some((key) => key.includes('outbox'))")
        passed = [swipe["profile"] for batch in sent for swipe in batch]
        assert len(set(passed)) == len(passed) == 26
        assert len(sent) < 26

        ana.tab("Raffles")
        ana.is_at("Raffles")
        ana.look("raffles")
        ana.page.get_by_role("link", name="Coffee for a year").click()
        ana.press("Enter: Accept the rules")
        ana.sees("code, if you have one")  # Her match has earned a ticket, but this is her first request.
        ana.press("Enter the raffle", "Invite")
        ana.sees("You have brought 0 friends.")
        ana.press("Close", "Enter: Type the podcast's code")
        ana.fill("Secret code", "latte")
        ana.press("Enter the raffle")
        ana.sees("That is not the secret code.")
        ana.fill("Secret code", "espresso")
        ana.press("Enter the raffle")
        ana.sees("5 earned")
        ana.sees(re.compile(r"^1 in \d+$"))
        ana.look("raffle")
        ana.tab("Discover")
        ana.page.get_by_role("link", name="Notifications").click()
        ana.is_at("Notifications")
        ana.look("inbox")
        ana.page.get_by_role("link", name="You won").click()
        ana.fill("Where should it go?", "1 Invented Street")
        ana.look("prize")
        ana.press("Claim my prize")
        ana.sees("You have claimed it.")

        ana.tab("You")
        with ana.page.expect_response(re.compile("attributes/.*=es")):
            ana.page.get_by_label("Language").select_option("es")
        ana.look("settings")
        ana.page.set_viewport_size({"width": 1200, "height": 800})
        ana.tab("Discover")
        ana.is_at("Discover")
        ana.look("desktop")
