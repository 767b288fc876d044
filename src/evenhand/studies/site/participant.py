"""A participant's pages. Their link always shows where they are, so a reload resumes."""

import asyncio
import logging
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from aiohttp import web

from evenhand.studies import people, rating
from evenhand.studies.calls import Call
from evenhand.studies.course import SEEN, Feedback, ParticipantFlow, Step
from evenhand.studies.explainer import Explainer
from evenhand.studies.people import Person
from evenhand.studies.site import answers
from evenhand.studies.site.batches import Batches
from evenhand.studies.spec import Arm, Problem
from evenhand.studies.store import StudyStore
from evenhand.studies.web import Address, Form, Refusal, Worker, read_form, redirect, render

_WAIT_SECONDS = 2.0
"""For a live explanation, before a page says that it is on its way."""
_log = logging.getLogger("evenhand.studies")


@dataclass(slots=True)
class View:
    template: str
    person: Person
    values: dict[str, Any] = field(default_factory=dict)
    status: int = 200


@dataclass(frozen=True, slots=True)
class Writing:
    """A live explanation on its way. The task stores it, and cancelling the task ends the call."""

    token: str
    step: int
    call: Call
    task: asyncio.Task[None]


class ParticipantPages:
    """Each request makes one call to the worker thread, where the non-async methods run."""

    def __init__(
        self, store: StudyStore, worker: Worker, live: Explainer | None, address: Address
    ) -> None:
        self._store, self._worker, self._live, self._address = store, worker, live, address
        self._course = ParticipantFlow(store)
        self._batches = Batches(store, worker)
        self._writing: dict[tuple[int, str], Writing] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/p/{token}", self._page),
            web.post("/p/{token}", self._post),
            web.get("/p/{token}/leave", self._leave),
        ]

    async def wind_up(self, app: web.Application) -> None:
        """Explanations under way get a moment to land. The next server asks for the rest."""
        if writing := [each.task for each in self._writing.values()]:
            await asyncio.wait(writing, timeout=_WAIT_SECONDS)
            for task in writing:
                task.cancel()
            await asyncio.wait(writing)

    async def _page(self, request: web.Request) -> web.Response:
        token = request.match_info["token"]
        view = await self._worker(self._view, token)
        feedback: Feedback | None = view.values.get("feedback")
        if feedback and feedback.due and not feedback.outcome:
            writing = self._explain(token, view.person, view.values["step"], feedback.given)
            if (await asyncio.wait([writing.task], timeout=_WAIT_SECONDS))[0]:
                if not writing.task.cancelled():
                    writing.task.result()
                view = await self._worker(self._view, token)
            view.values["slow"] = writing.call.is_slow
        return self._render(request, view)

    async def _leave(self, request: web.Request) -> web.Response:
        person = await self._worker(people.by_token, self._store, request.match_info["token"])
        return self._render(request, View("leave.html", person))

    async def _post(self, request: web.Request) -> web.Response:
        token = request.match_info["token"]
        form = await read_form(request)
        action = form.fields.get("action")
        own = {key: each for key, each in self._writing.items() if each.token == token}
        if action == "delete":
            deleted = await self._worker(self._delete, token, form)
            for writing in own.values():
                writing.call.cancel()
            return self._render(request, deleted)
        late = False
        for key, writing in own.items():
            if str(writing.step) == form.fields.get("at"):
                late = writing.call.is_slow
                if (action == "skip" or (action == "retry" and late)) and writing.call.cancel():
                    del self._writing[key]
        if action == "retry":  # the page asks again
            return redirect(f"/p/{token}")
        view = await self._batches(partial(self._act, token, form, late))
        return self._render(request, view) if view else redirect(f"/p/{token}")

    def _render(self, request: web.Request, view: View) -> web.Response:
        shared = {
            "posted": {},
            "error": "",
            "slow": False,
            "answers": answers,
            "spec": self._store.spec,
        }
        values = shared | {"name": view.person.name, "state": view.person.state} | view.values
        link = own_link(request, self._address, request.match_info["token"])
        return render(request, view.template, view.status, link=link, **values)

    def _explain(self, token: str, person: Person, step: Step, given: str) -> Writing:
        """One call, however often the page is loaded meanwhile."""
        live, problem = self._live, step.subject
        assert live is not None and isinstance(problem, Problem)
        key = person.id, problem.id

        async def write(call: Call) -> None:
            try:
                explanation = live.read(await asyncio.wrap_future(call), problem)
                await self._worker(self._course.add_explanation, *key, *explanation)
            finally:
                if key in self._writing and self._writing[key].call is call:
                    del self._writing[key]

        if key not in self._writing:
            call = live.ask(self._course.arm(person.arm), problem, given)
            self._writing[key] = Writing(token, step.number, call, asyncio.create_task(write(call)))
        return self._writing[key]

    def _view(self, token: str) -> View:
        store = self._store
        person = people.by_token(store, token)
        if person.state in ("invited", "declined"):
            return View("welcome.html", person, {"closed": self._closed()})
        if person.state == "stopped":
            return View("stopped.html", person)
        if store.spec.kind == "rating":
            if task := rating.current_task(store, person.id):
                return View("rate.html", person, {"task": task})
            return View("done.html", person, {"more": rating.more_may_come(store, person.id)})
        arm = self._course.arm(person.arm)
        step, feedback = self._course.current(person.id, arm)
        if step is None:
            return View("done.html", person, {"more": False})
        return self._step_view(person, arm, step, feedback)

    def _step_view(self, person: Person, arm: Arm, step: Step, feedback: Feedback | None) -> View:
        values = {"step": step, "steps": len(self._course.steps), "arm": arm}
        if feedback is None:
            return View("step.html", person, values)
        return View("feedback.html", person, values | {"feedback": feedback, "seen": SEEN})

    def _closed(self) -> bool:
        """Nobody new is randomised to an arm that can no longer be given."""
        return bool(self._live and self._live.stopped)

    def _delete(self, token: str, form: Form) -> View:
        person = people.by_token(self._store, token)
        form.choice("sure", ("yes",))
        if not people.delete(self._store, [person.id]):
            _log.warning("Warning: %s left the study. %s", person.name, people.COPIES_IN_LOG)
        return View("deleted.html", person)

    def _act(self, token: str, form: Form, late: bool) -> View | None:
        store = self._store
        person = people.by_token(store, token)
        action = form.choice("action", ("start", "decline", "stop", "answer", "skip"))
        new = person.state in ("invited", "declined")
        if action in ("answer", "skip"):
            if new:
                raise Refusal(409, "You have not started yet. Open your link again.")
            if store.spec.kind == "rating":
                return self._rate(person, form, skip=action == "skip")
            return self._answer(person, form, skip=action == "skip", late=late)
        if action == "start" and new and self._closed():
            return None
        {"start": people.start, "decline": people.decline, "stop": people.stop}[action](
            store, person.id
        )
        return None

    def _rate(self, person: Person, form: Form, *, skip: bool) -> View | None:
        store, position = self._store, form.integer("at")
        submit = partial(rating.submit, store, person.id, position)
        if skip:
            submit(None)
            return None
        try:
            given = answers.read_ratings(form, rating.questions_at(store, person.id, position))
        except Refusal as refusal:
            task = rating.task_at(store, person.id, position)
            return _again(View("rate.html", person, {"task": task}), form, refusal)
        submit(given)
        return None

    def _answer(self, person: Person, form: Form, *, skip: bool, late: bool) -> View | None:
        course, arm = self._course, self._course.arm(person.arm)
        step, _ = course.current(person.id, arm)
        number = form.integer("at")
        if step is None or number < step.number:
            return None
        if number > step.number:
            raise Refusal(409, "You have not reached that question. Open your link again.")
        if skip or step.phase == "feedback":
            course.submit(person.id, arm, step, None if skip else "", late=late)
            return None
        try:
            text, value = answers.read_answer(form, step.subject)
        except Refusal as refusal:
            return _again(self._step_view(person, arm, step, None), form, refusal)
        course.submit(person.id, arm, step, text, value)
        return None


def own_link(request: web.Request, address: Address, token: str) -> str:
    return f"{address.url.rstrip('/') or 'http://' + request.host}/p/{token}"


def _again(view: View, form: Form, refusal: Refusal) -> View:
    """The same page, with what was typed and what is wrong with it."""
    view.values |= {"posted": form.fields, "error": str(refusal)}
    view.status = refusal.status
    return view
