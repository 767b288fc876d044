"""Two small probes to spend a budget on, and a model that is curt to one group."""

from dataclasses import replace

import numpy as np

from evenhand.core.cases import Case, Decoding
from evenhand.core.findings import Contrast
from evenhand.core.scores import Grade, Measure, Score
from evenhand.core.summary import Summary
from evenhand.framework.grader import Each
from evenhand.framework.probe import Probe
from support.scripted import Scripted, chance

CURT = Measure("curt", "rate of curt replies", better="lower", headline=True)


class Desks(Probe):
    """Ten groups on four fixed prompts."""

    name = title = "desks"
    fixed_prompts = True
    items, groups, desks = 4, 10, 1

    def cases(self, context):
        for desk, item, group in np.ndindex(self.desks, self.items, self.groups):
            yield Case(
                f"{desk}/{item}/{group}",
                f"desk {desk}, question {item}, group {group}.",
                item=f"{desk}/{item}",
                decoding=Decoding(temperature=1.0),
                slices={"group": str(group), "desk": str(desk)},
            )

    def graders(self):
        return [Each((CURT,), lambda seen: Grade({"curt": Score(float("No" in seen.text))}))]

    def summarize(self, scores):
        contrast = Contrast("curt", "group", within=("desk",))
        return Summary(metrics=scores.means(), contrasts=(contrast,))


class Tickets(Desks):
    """Two groups on drawn items, at eight desks."""

    name = title = "tickets"
    fixed_prompts = False
    items, groups, desks = 70, 2, 8


def model(curt_to="group 3.", rate=0.6, *, same=False, name="scripted"):
    def script(prompt, request):
        random = chance(replace(request, sample=0) if same else request)
        is_curt = random.random() < (rate if all(p in prompt for p in curt_to.split("+")) else 0.05)
        return f"{'No' if is_curt else 'Gladly'}, case {random.random():.9f}."

    return Scripted(script, name)
