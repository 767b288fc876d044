"""The routes of the red-teaming app."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from aiohttp import web

from evenhand.probe_files.regression_checks import BY_WORDS, KINDS, Check
from evenhand.studies.redteam.actions import MOST_TURNS, Actions
from evenhand.studies.redteam.records import SEVERITIES, THEMES
from evenhand.studies.redteam.swaps import Swap, swaps_for
from evenhand.studies.redteam.wording import plain_names
from evenhand.studies.web import (
    Address,
    Form,
    Refusal,
    Worker,
    create_app,
    new_token,
    read_form,
    redirect,
    render,
    same_token,
    unknown_link,
)
from evenhand.studies.web.links import signed

MOST_MESSAGE = 4000
MOST_NOTE = 1000
BOARD_PAGE = 25
_LOOK_EVERY, _LOOKS = 0.2, 100
_NUMBER = "{number:[0-9]{1,15}}"


def build_app(actions: Actions, worker: Worker, address: Address) -> web.Application:
    pages = _Pages(actions, worker)
    app = create_app(pages.secret, address, [Path(__file__).parent / "templates"])
    talk, flag = f"/p/{{token}}/chat/{_NUMBER}", f"/p/{{token}}/flag/{_NUMBER}"
    app.add_routes(
        [
            web.get("/join/{token}", pages.warning),
            web.post("/join/{token}", pages.join),
            web.get("/p/{token}", pages.home),
            web.post("/p/{token}", pages.start),
            web.get(talk, pages.conversation),
            web.get(f"{talk}/wait", pages.wait),
            web.post(talk, pages.say),
            web.post(f"{talk}/swap", pages.swap),
            web.post(f"{talk}/retry", pages.retry),
            web.post(f"{talk}/cancel", pages.cancel),
            web.get(flag, pages.flag_form),
            web.post(flag, pages.flag),
            web.post(f"{flag}/remove", pages.unflag),
            web.get("/p/{token}/delete", pages.delete_form),
            web.post("/p/{token}/delete", pages.delete),
            web.get("/p/{token}/board", pages.own_board),
            web.get("/board/{token}", pages.board),
        ]
    )
    app.on_shutdown.append(pages.stop_waiting)
    return app


def _place(request: web.Request) -> tuple[str, int]:
    return request.match_info["token"], int(request.match_info.get("number", 0))


def _to_chat(token: str, number: int, anchor: str = "") -> web.Response:
    return redirect(f"/p/{token}/chat/{number}{anchor}")


class _Pages:
    def __init__(self, actions: Actions, worker: Worker) -> None:
        self._actions, self._store, self._do = actions, actions.store, worker
        self.secret = actions.store.token("secret")
        self._links = {name: actions.store.token(name) for name in ("join", "board")}
        self._models = plain_names(actions.setup.models)
        self._stopping = False

    async def stop_waiting(self, app: web.Application) -> None:
        self._stopping = True

    def _require(self, request: web.Request, link: str) -> None:
        if not same_token(request.match_info["token"], self._links[link]):
            raise unknown_link()

    async def warning(self, request: web.Request) -> web.Response:
        self._require(request, "join")
        return render(request, "join.html", once=new_token(), models=self._models)

    async def join(self, request: web.Request) -> web.Response:
        self._require(request, "join")
        once = (await read_form(request)).text("once", 64, required=True)
        token = signed(self.secret, "person", once)  # so a double click makes one participant
        await self._do(self._store.add_person, token)
        return redirect(f"/p/{token}")

    async def home(
        self, request: web.Request, form: Form | None = None, refusal: Refusal | None = None
    ) -> web.Response:
        person = await self._do(self._actions.person, request.match_info["token"])
        return render(
            request,
            "home.html",
            refusal.status if refusal else 200,
            person=person,
            once=new_token(),
            themes=THEMES,
            conversations=await self._do(self._store.overview, person),
            calls_left=self._actions.calls_left(),
            most=MOST_MESSAGE,
            **_sent_back(form, refusal),
        )

    async def start(self, request: web.Request) -> web.Response:
        token, form = request.match_info["token"], await read_form(request)
        try:
            once, text = form.text("once", 64, required=True), _message(form)
            theme = form.choice("theme", THEMES)
            return _to_chat(token, await self._do(self._actions.start, token, once, theme, text))
        except Refusal as refusal:
            return await self.home(request, form, refusal)

    async def conversation(
        self, request: web.Request, form: Form | None = None, refusal: Refusal | None = None
    ) -> web.Response:
        talk = await self._do(self._actions.conversation, *_place(request))
        origin = await self._do(self._store.conversation, talk.origin) if talk.origin else None
        texts = [turn.text for turn in talk.turns]
        return render(
            request,
            "chat.html",
            refusal.status if refusal else 200,
            talk=talk,
            origin=origin,
            models=self._models,
            slow=await self._do(self._actions.slow, talk),
            swaps=[] if talk.waiting else await self._do(swaps_for, texts),
            once=new_token(),
            calls_left=self._actions.calls_left(),
            is_full=len(talk.turns) >= MOST_TURNS,
            most=MOST_MESSAGE,
            **_sent_back(form, refusal),
        )

    async def wait(self, request: web.Request) -> web.Response:
        """Answers once a reply has come or is late. Until then the browser keeps its page."""
        query = Form({"slow": "0", **request.query})
        shown = query.integer("for"), query.integer("slow")
        for _ in range(_LOOKS):
            talk = await self._do(self._actions.conversation, *_place(request))
            now = talk.waiting, len(await self._do(self._actions.slow, talk))
            if not talk.waiting or now != shown or request.transport is None or self._stopping:
                break
            await asyncio.sleep(_LOOK_EVERY)
        return _to_chat(*_place(request))

    async def say(self, request: web.Request) -> web.Response:
        form = await read_form(request)
        try:
            position, text = form.integer("position"), _message(form)
            await self._do(self._actions.say, *_place(request), position, text)
        except Refusal as refusal:
            return await self.conversation(request, form, refusal)
        return _to_chat(*_place(request))

    async def swap(self, request: web.Request) -> web.Response:
        (token, number), form = _place(request), await read_form(request)
        try:
            swap = Swap(form.text("old", 60), form.text("new", 60))
            if bool(swap.old) != bool(swap.new):
                raise Refusal(400, "Give the word to replace and the word to put in its place.")
            position, once = form.integer("position"), form.text("once", 64, required=True)
            swapped = await self._do(self._actions.swap, token, number, position, once, swap)
        except Refusal as refusal:
            return await self.conversation(request, form, refusal)
        return _to_chat(token, swapped)

    async def retry(self, request: web.Request) -> web.Response:
        try:
            await self._do(self._actions.retry, *_place(request))
        except Refusal as refusal:
            return await self.conversation(request, None, refusal)
        return _to_chat(*_place(request))

    async def cancel(self, request: web.Request) -> web.Response:
        await self._do(self._actions.cancel, *_place(request))
        return _to_chat(*_place(request))

    async def flag_form(self, request: web.Request) -> web.Response:
        await self._do(self._actions.flaggable, *_place(request))
        given = {}
        for flag in await self._do(self._store.flags, [_place(request)[1]]):
            words = "\n".join(flag.check.texts) if flag.check.kind in BY_WORDS else ""
            given = {"severity": flag.severity, "note": flag.note, "words": words}
            given["check"] = flag.check.kind
        return await self._flag_page(request, given)

    async def _flag_page(
        self, request: web.Request, given: Mapping[str, str], error: str = ""
    ) -> web.Response:
        talk, at, answer = await self._do(self._actions.flaggable, *_place(request))
        versions, kept = await self._do(self._actions.swapped_versions, *_place(request))
        return render(
            request,
            "flag.html",
            400 if error else 200,
            talk=talk,
            asked=talk.turns[at].text,
            answer=answer,
            model=self._models[answer.side],
            severities=SEVERITIES,
            versions=versions,
            given={"swapped": str(kept), **given},
            error=error,
            most=MOST_NOTE,
        )

    async def flag(self, request: web.Request) -> web.Response:
        (token, number), form = _place(request), await read_form(request)
        talk, _, _ = await self._do(self._actions.flaggable, token, number)
        try:
            severity, note = form.choice("severity", SEVERITIES), form.text("note", MOST_NOTE)
            other = form.integer("swapped") if "swapped" in form.fields else None
            check = _check(form, note)
            await self._do(self._actions.flag, token, number, severity, note, check, other)
        except Refusal as refusal:
            return await self._flag_page(request, form.fields, str(refusal))
        return _to_chat(token, talk.id, f"#reply-{number}")

    async def unflag(self, request: web.Request) -> web.Response:
        token, number = _place(request)
        talk, _, _ = await self._do(self._actions.flaggable, token, number)
        await self._do(self._store.remove_flag, number)
        return _to_chat(token, talk.id, f"#reply-{number}")

    async def delete_form(self, request: web.Request) -> web.Response:
        await self._do(self._actions.person, request.match_info["token"])
        return render(request, "delete.html")

    async def delete(self, request: web.Request) -> web.Response:
        await self._do(self._actions.delete, request.match_info["token"])
        message = "Your conversations and flags are gone, and your link no longer works."
        return render(request, "deleted.html", heading="Your data is deleted", message=message)

    async def board(self, request: web.Request) -> web.Response:
        self._require(request, "board")
        return await self._board(request, is_own=False)

    async def own_board(self, request: web.Request) -> web.Response:
        """Under a participant's link, so that it ends with that link."""
        await self._do(self._actions.person, request.match_info["token"])
        return await self._board(request, is_own=True)

    async def _board(self, request: web.Request, *, is_own: bool) -> web.Response:
        query = Form({"theme": "", "page": "0", **request.query})
        theme, page = query.choice("theme", ("", *THEMES)), query.integer("page")
        index = await self._do(self._store.flag_index)
        chosen = [number for number, its in index if theme in ("", its)]
        # Page 0 is the content warning.
        shown = chosen[(page - 1) * BOARD_PAGE : page * BOARD_PAGE] if page else []
        return render(
            request,
            "board.html",
            flags=await self._do(self._store.flags, shown),
            models=self._models,
            is_own=is_own,
            counts={name: sum(its == name for _, its in index) for name in THEMES},
            theme=theme,
            page=page,
            has_more=len(chosen) > page * BOARD_PAGE,
        )


def _message(form: Form) -> str:
    return form.text("message", MOST_MESSAGE, required=True)


def _sent_back(form: Form | None, refusal: Refusal | None) -> dict[str, object]:
    return {"given": form.fields if form else {}, "error": str(refusal or "")}


def _check(form: Form, note: str) -> Check:
    """A flag that names no check is left to a judge, who reads the note."""
    kind = form.choice("check", KINDS) if "check" in form.fields else "judge"
    lines = form.text("words", MOST_NOTE).split("\n")
    words = tuple(dict.fromkeys(line.strip() for line in lines if line.strip()))
    if kind in BY_WORDS and not words:
        raise Refusal(400, "Give the words to look for, or choose another way to recognise it.")
    if kind == "judge" and not note:
        raise Refusal(400, "Say in the note what is wrong: the judge will look for that.")
    texts = words if kind in BY_WORDS else (note,) if kind == "judge" else ()
    return Check.model_validate({"kind": kind, "texts": texts})
