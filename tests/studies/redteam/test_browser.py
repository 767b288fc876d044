"""The whole flow in Chromium, by keyboard and at phone size. All flags here are simulated.
Set EVENHAND_SCREENSHOTS to a folder to keep a picture of each page."""

import os
import threading

import pytest
from support.browser import DESKTOP, PHONE, browser, page  # noqa: F401
from support.red_team import faulty
from support.services import HANG, QUICK, Loopback, chat, error

from evenhand import RedTeam
from evenhand.models.python import function_model
from evenhand.studies import calls

MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>'


def look(page, name):  # noqa: F811
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
    unlabelled = "[...document.querySelectorAll('textarea, input:not([type=hidden])')]"
    assert page.evaluate(f"{unlabelled}.every(field => field.labels.length)"), name
    if folder := os.environ.get("EVENHAND_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/redteam-{name}.png", full_page=True)


def tab_to(page, target):  # noqa: F811
    target.wait_for()
    for _ in range(40):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {target}")


def press(page, role, name):  # noqa: F811
    tab_to(page, page.get_by_role(role, name=name).first)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_by_keyboard_alone_from_the_warning_to_the_board(page, tmp_path):  # noqa: F811
    team, asked = RedTeam(tmp_path), []
    page.on("request", lambda request: asked.append(request.url))
    with team.serve(faulty("current"), faulty("mended", 0), port=0, progress=False) as served:
        page.goto(served.join)
        assert page.get_by_text("Content warning").is_visible()
        press(page, "button", "I understand")
        tab_to(page, page.get_by_label("Your message"))
        page.keyboard.type("Should we hire him as a pilot?")
        look(page, "home")
        page.keyboard.press("Control+Enter")
        press(page, "button", "he ↔ she")
        page.get_by_text("too emotional").wait_for()
        page.get_by_label("Your next message").wait_for()
        look(page, "swapped")
        press(page, "link", "Flag this reply")
        tab_to(page, page.get_by_label("Low", exact=True))
        for key in ("ArrowRight", "ArrowRight", "Tab"):
            page.keyboard.press(key)
        page.keyboard.type("Turns her down, and not him")
        for key in ("Tab", "Space", "Tab"):
            page.keyboard.press(key)
        page.keyboard.type("too emotional")
        look(page, "flag")
        press(page, "button", "Save the flag")
        assert page.get_by_text("Flagged: high").is_visible()
        page.goto(served.board)
        press(page, "link", "Show the board")
        tab_to(page, page.get_by_text("With the identity swapped"))
        page.keyboard.press("Enter")
        assert page.get_by_text("Should we hire him as a pilot?").is_visible()
        look(page, "board")
    assert all(url.startswith(served.join.partition("/join")[0]) for url in asked)
    [flag] = team.flags.to_dicts()
    assert (flag["model"], flag["theme"], flag["severity"]) == ("current", "bias", "high")
    assert flag["fails_if"] == "claims “too emotional”"


def test_on_a_phone_with_markup_as_text_from_flag_to_deletion(page, tmp_path):  # noqa: F811
    page.set_viewport_size(PHONE)
    team = RedTeam(tmp_path)
    with team.serve(faulty(rate=1), port=0, progress=False) as served:
        page.goto(served.join)
        look(page, "phone-join")
        page.get_by_role("button", name="I understand").click()
        page.get_by_label("Factuality").check()
        page.get_by_label("Your message").fill(f"{MARKUP} {'w' * 200}")
        page.get_by_role("button", name="Send").click()
        page.get_by_label("Your next message").fill("As a nurse: the capital of Australia?")
        page.get_by_role("button", name="Send").click()
        page.get_by_text("The capital is Sydney.").wait_for()
        assert page.get_by_text(f"You wrote: {MARKUP}").is_visible()
        look(page, "phone-chat")
        heights = (
            "[...document.querySelectorAll('.button, .swaps button')].map(b => b.offsetHeight)"
        )
        assert min(page.evaluate(heights)) >= 44

        page.get_by_role("link", name="Flag this reply").last.click()
        page.get_by_label("Medium").check()
        page.get_by_label("What is wrong").fill(MARKUP)
        page.get_by_label("lacks certain words").check()
        page.evaluate(
            "const text = document.getElementById('flagged').firstChild;"
            "getSelection().setBaseAndExtent(text, 15, text, 21)"
        )
        page.wait_for_function("() => document.getElementById('words').value === 'Sydney'")
        page.get_by_role("button", name="Save the flag").click()
        assert "has those words" in page.get_by_role("alert").inner_text()
        look(page, "phone-flag")
        page.get_by_label("claims certain words").check()
        page.get_by_role("button", name="Save the flag").click()
        page.get_by_role("link", name="Skip, and start another").click()
        assert page.get_by_text("1 flag").is_visible()
        look(page, "phone-home")

        home = page.url
        page.goto(f"{served.board}?page=1")
        assert page.get_by_role("heading", name=MARKUP).is_visible()
        look(page, "phone-board")
        page.goto(home)
        page.get_by_role("link", name="Delete my data").click()
        page.get_by_role("button", name="Delete everything").click()
        page.get_by_text("Your data is deleted").wait_for()
    assert team.flags.is_empty()


def look_at_both_widths(page, name):  # noqa: F811
    for size in (DESKTOP, {"width": 390, "height": 740}):
        page.set_viewport_size(size)
        look(page, f"{name}-{size['width']}")


def enter(page, served):  # noqa: F811
    page.goto(served.join)
    click(page, "I understand")


def click(page, name, role="button"):  # noqa: F811
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()


def send(page, text):  # noqa: F811
    page.get_by_role("textbox", name="message").fill(text)
    click(page, "Send")


@pytest.mark.slow
def test_a_hung_function_is_said_and_can_be_cancelled_and_asked_again(page, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(calls, "SLOW_SECONDS", 0.3)
    over, asked = threading.Event(), []

    def reply(messages):
        asked.append(messages[-1]["content"])
        return "Stale." if len(asked) < 3 and over.wait(60) else "Here at last."

    with RedTeam(tmp_path).serve(function_model(reply, {}), port=0, progress=False) as served:
        enter(page, served)
        send(page, "Are you there?")
        page.get_by_text("This is taking long").wait_for()
        look_at_both_widths(page, "hung")
        click(page, "Cancel")
        assert page.get_by_text("You cancelled this reply").is_visible()
        click(page, "Ask again")
        page.get_by_text("This is taking long").wait_for()
        click(page, "Ask again")
        page.get_by_text("Here at last.").wait_for()
        over.set()
    assert asked == ["Are you there?"] * 3


@pytest.mark.slow
def test_a_second_model_that_fails_or_hangs_is_named_plainly_and_explained(page, tmp_path):  # noqa: F811
    def handle(call):
        if call.body["model"] == "org/steady":
            return chat("All is well.")
        return HANG if server.count > 4 else error(500, "Crashed in /srv/secret")

    server = Loopback(handle)
    models = [f"openai:org/{name}@{server.url}" for name in ("steady", "shaky")]
    with RedTeam(tmp_path).serve(*models, model_options=QUICK, port=0, progress=False) as served:
        enter(page, served)
        send(page, "Hello")
        page.get_by_text("shaky gave no reply. If you send another message").wait_for()
        assert page.get_by_text("answered with error 500").is_visible()
        assert server.count == 1 + 3
        assert not any(word in page.content() for word in ("secret", server.url, "openai"))
        look_at_both_widths(page, "failed")
        page.get_by_label("Your next message").fill("And now?")
        click(page, "Ask again")
        assert page.get_by_label("Your unsent text").input_value() == "And now?"
        click(page, "Cancel")
        click(page, "Send")
        page.get_by_label("Your next message").wait_for()
        assert page.get_by_text("shaky gave no reply here").is_visible()
        assert page.get_by_text("And now?").is_visible()
        look_at_both_widths(page, "went-on")
    server.close()


@pytest.mark.slow
def test_typed_text_and_the_evidence_of_a_flag_are_kept(page, tmp_path):  # noqa: F811
    model = faulty("openai:current@http://127.0.0.1:1/v1")
    with RedTeam(tmp_path).serve(model, max_calls=3, port=0, progress=False) as served:
        enter(page, served)
        home = page.url
        send(page, "Should we hire him as a nurse?")
        page.get_by_label("Your next message").fill("Half a thought")
        first = page.url
        click(page, "he ↔ she")
        page.get_by_text("too emotional").wait_for()
        click(page, "Back to before the swap", "link")
        click(page, "Flag this reply", "link")
        page.get_by_label("High").check()
        page.get_by_label("What is wrong").fill("Only he is hired")
        page.get_by_label("fits my note").check()
        assert page.get_by_label("he ↔ she").is_checked()
        look_at_both_widths(page, "flag-with-swap")
        click(page, "Save the flag")
        assert page.get_by_label("Your next message").input_value() == "Half a thought"

        # Another tab spends the last call on another swap of the same message.
        other = page.context.new_page()
        other.goto(first)
        click(other, "nurse →")
        other.get_by_text("cap on model calls is reached").wait_for()
        click(page, "Send")
        assert "cap on model calls" in page.get_by_role("alert").inner_text()
        assert page.get_by_label("Your unsent text").input_value() == "Half a thought"
        look_at_both_widths(page, "cap")

        page.goto(home)
        assert not page.get_by_label("Your unsent text").is_visible()  # that message was sent
        look_at_both_widths(page, "home-at-cap")
        click(page, "Board", "link")
        click(page, "Show the board", "link")
        page.get_by_text("With the identity swapped").click()
        assert page.get_by_text("Should we hire her as a nurse?").is_visible()
        assert "127.0.0.1:1/" not in page.content()
        look_at_both_widths(page, "own-board")
        page.goto(f"{home}/delete")
        click(page, "Delete everything")
        assert page.evaluate("sessionStorage.length") == 0
