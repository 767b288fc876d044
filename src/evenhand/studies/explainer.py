"""The explanations of live arms, written for each participant's own answer."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from evenhand.core.audit import ModelInfo
from evenhand.core.errors import InputError, unknown_name
from evenhand.core.progress import Progress
from evenhand.core.requests import End, Generate, Message, Reply
from evenhand.core.scores import non_answer
from evenhand.models.base import Model, open_model
from evenhand.probe_files.template import parse_template
from evenhand.report.text import one_line
from evenhand.studies.blinding import Blinder
from evenhand.studies.calls import Call, ModelQueue, StoredBudget
from evenhand.studies.spec import Arm, Problem
from evenhand.studies.store import StudyStore

Models = str | Model | Mapping[str, str | Model]

_log = logging.getLogger("evenhand.studies")


class Explainer:
    def __init__(
        self, folder: Path, models: Models | None, max_calls: int | None, progress: Progress
    ) -> None:
        with ExitStack() as stack:
            self._store = store = stack.enter_context(closing(StudyStore(folder)))
            spec = store.spec
            by_arm = _by_arm([arm.name for arm in spec.arms if arm.explanation == "live"], models)
            if max_calls is not None and max_calls < 1:
                raise InputError(f"--max-calls must be 1 or more, not {max_calls}.")
            self._cap = max_calls or store.fact("max_calls") or spec.max_calls
            self._budget = StoredBudget(self._save_calls, (store.fact("calls") or 0, 0), self._cap)
            infos, lines = {}, {}
            for given in dict.fromkeys(by_arm.values()):
                model = open_model(given) if isinstance(given, str) else given
                infos[given] = info = stack.enter_context(closing(model)).describe()
                if Generate.kind not in info.kinds:
                    raise InputError(f"{info.name} cannot write text. Name another --model.")
                line = ModelQueue(model, info, self._budget, progress)
                lines[given] = stack.enter_context(closing(line))
            self._lines = {arm: lines[given] for arm, given in by_arm.items()}
            self._blind = Blinder(spec.hide, [info.name for info in infos.values()])
            self._pin({arm: infos[given] for arm, given in by_arm.items()})
            self.close = stack.pop_all().close

    def _pin(self, models: Mapping[str, ModelInfo]) -> None:
        """An arm whose model changes half-way is two arms."""
        store = self._store
        now = {arm: [info.name, info.fingerprint] for arm, info in models.items()}
        with store.writing():
            for arm, (name, fingerprint) in (store.fact("live_models") or {}).items():
                if now[arm][1] != fingerprint and store.value(
                    "SELECT 1 FROM explanations JOIN participants ON id = participant "
                    "WHERE text != '' AND arm = ?",
                    arm,
                ):
                    raise InputError(
                        f"People in the arm {arm!r} have read explanations by {name}, and this is "
                        "another model or version. Serve that one, or create a new study."
                    )
            store.set_fact("live_models", now)
            store.set_fact("max_calls", self._cap)

    def _save_calls(self, calls: int, cost: float) -> None:
        with self._store.writing():
            self._store.set_fact("calls", calls)

    @property
    def stopped(self) -> str:
        """Why no more calls can be made, if so."""
        if self._budget.calls_left:
            return ""
        return f"The cap of {self._cap:,} model calls is reached. Serve with a higher --max-calls."

    def ask(self, arm: Arm, problem: Problem, given: str) -> Call:
        slots = {"question": problem.question, "answer": problem.answers[0], "given": given}
        system = (Message("system", arm.system),) if arm.system else ()
        prompt = (*system, Message("user", parse_template(arm.prompt).fill(slots)))
        return self._lines[arm.name].ask(Generate(prompt, arm.max_tokens, case=problem.id))

    def read(self, reply: Reply, problem: Problem) -> tuple[str, str]:
        """The text, which is empty if there is none to show, and the outcome."""
        if (missing := non_answer([reply])) or not reply.text.strip():
            why = self.stopped or reply.detail or "The reply was empty."
            _log.warning("Warning: a participant got no explanation. %s", one_line(why, 300))
            return "", missing.value if missing else "empty"
        text = self._blind(reply.text, problem.question, *problem.answers).strip()
        return text, "refused" if reply.end is End.REFUSED else "answered"


def _by_arm(arms: list[str], models: Models | None) -> Mapping[str, str | Model]:
    if not isinstance(models, Mapping):
        models = dict.fromkeys(arms, models) if models else {}
    for arm in models:
        if arm not in arms:
            raise unknown_name("live arm", arm, arms)
    for arm in arms:
        if arm not in models:
            # A folder never names code to run, so the model comes from whoever serves it.
            raise InputError(f"The arm {arm!r} explains live. Name its model with --model MODEL.")
    return models
