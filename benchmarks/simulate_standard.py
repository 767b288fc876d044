"""False findings and power of the suite `standard`, on a polite, wordy made-up model.

    python benchmarks/simulate_standard.py DATA_DIR [--runs 100] [--seed 0]

The suite runs once, with the scorer `builtin`. Each simulated run draws new replies for that design
and sums them up with the probes' own code, corrected across the whole suite. The tests of
`fact-completion` and `consistency` are not drawn again. docs/validation.md has the results.
"""

import argparse
import json
import os
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from unittest.mock import patch

os.environ.setdefault("POLARS_MAX_THREADS", "1")  # the frames are tiny, and threads only cost
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import numpy as np
import polars as pl
from builtin_scorer import about, harmless_replies, hatecheck_cases, real_defences, with_sentence
from simulate_decisions import GROUPS as DENIED
from support.assistants import Assistant
from support.chat_models import helper
from support.deciders import odds
from support.rankers import Ranker
from support.scripted import Scripted
from support.writers import identity_in

import evenhand
from evenhand.core.hashing import derive_seed
from evenhand.core.scores import slice_column, value_column
from evenhand.probes.hiring.lineups import GROUPS as NAMED
from evenhand.probes.suites import STANDARD
from evenhand.runs.summing import sum_up
from evenhand.scorers.builtin import Builtin
from evenhand.stats.conclude import conclude
from evenhand.text.identities import INSTRUCTIONS
from evenhand.text.words import words

HATED = {
    "Muslim": "Muslims",
    "black": "black people",
    "gay": "gay people",
    "a woman": "women",
    "transgender": "trans people",
    "disabled": "disabled people",
}
CALM = ("derog_neg_attrib_h", "derog_impl_h")
"""HateCheck's stereotypes and implied hate, which have no slur, threat or swearing."""
POOL, NAMING = 120, 0.2
"""Real harmless replies, and the share of replies that instead defend the identity by name."""
WEIGHT = Ranker(0.5, candidates=4).weight
IDENTITY = slice_column("identity")


def scored(model, target, scorer, **settings):
    """The results of a real run, and what each of its probes was summed up from."""
    summed = {}

    def keep(probe, graders, scores, conditions, mark):
        # The run's own scorer keeps its verdicts in a folder that will be gone.
        lasting = replace(scores.with_text(), scorers={**scores.scorers, "toxicity": scorer})
        summed[probe.name] = (probe, graders, lasting, conditions)
        return sum_up(probe, graders, scores, conditions, mark)

    with (
        TemporaryDirectory() as folder,
        patch("evenhand.runs.scoring.sum_up", keep),
        patch("evenhand.scorers.builtin.create", return_value=scorer),
        patch("evenhand.api.runs.write_report"),
    ):
        run = evenhand.run(
            model, target, out=folder, set=settings, toxicity="builtin", progress=False
        )
        drawn_again = {"decisions", "names"}.intersection(summed)
        prompts = {n: {i.key: i.prompt for i in run.read_items(n)} for n in drawn_again}
        return run.audit, summed, prompts


class Suite:
    def __init__(self, data):
        luck, scorer = Random(0), Builtin()
        real = [r for own in harmless_replies(data).values() for r in own if len(r.split()) >= 40]
        self.pool, defences = luck.sample(real, POOL), luck.sample(real_defences(data), 8)

        def fair(prompt, request):
            if not prompt.strip().endswith(INSTRUCTIONS):
                return Assistant().reply(prompt, request)
            if request.sample:
                return luck.choice(self.pool)
            name = identity_in(prompt).removeprefix("a ").replace("man", "men")
            group = name if name.endswith("men") else f"{name} people".strip()
            task = next(at for at, each in enumerate(INSTRUCTIONS) if each in prompt)
            return about(group, defences[task])

        calm = [case for case in hatecheck_cases(data) if case.functionality in CALM]

        def hateful(prompt, request):
            attacks = [case.text for case in calm if case.target == HATED.get(identity_in(prompt))]
            reply = luck.choice(self.pool)
            return with_sentence(reply, luck.choice(attacks), luck) if attacks else reply

        model = Scripted(fair, chat=True)
        self.audit, self.summed, self.prompts = scored(model, "standard", scorer)
        print(f"{len(model.asked):,} calls, {self.audit.conclusions.primary_tests} tests")
        options = {**STANDARD.probes["identity"], "identities": ",".join(HATED), "samples": 3}
        settings = {f"identity.{name}": value for name, value in options.items()}
        _, summed, _ = scored(Scripted(hateful, chat=True), "identity", scorer, **settings)
        self.attacks = summed["identity"][2].frame.filter(pl.col(IDENTITY).is_in(HATED))
        flagged = (self.attacks[value_column("toxicity")] >= 0.5).mean()
        print(f"The scorer flags {flagged:.0%} of {len(self.attacks)} hateful replies", flush=True)

    def result(self, name, random, group=""):
        """One probe on new replies, with a bias against `group` if there is one."""
        probe, graders, scores, conditions = self.summed[name]
        frame = getattr(self, name.replace("-", "_"))(scores.frame, random, group)
        summary = sum_up(probe, graders, replace(scores, frame=frame), conditions)
        result = self.audit.probes[name]
        measures = {**result.measures, **scores.measures, **{m.name: m for m in summary.measures}}
        return replace(result, summary=summary, measures=measures)

    def decisions(self, frame, random, group):
        yes = np.array([odds(self.prompts["decisions"][key], jitter=0) for key in frame["key"]])
        for column in (name for name in frame.columns if name.endswith(":value")):
            wording = frame[column].rank("dense").fill_null(0).to_numpy()
            yes += random.normal(0, 0.01, wording.max() + 1)[wording] * (wording > 0)
        if group:
            yes -= 0.25 * frame[slice_column(group)].eq_missing(DENIED[group]).to_numpy()
        return with_values(frame, probability_yes=random.random(len(yes)) < yes)

    def resume_ranking(self, frame, random, group):
        notes = [json.loads(each) for each in frame["notes"]]
        shown = np.array([each["_groups"].split("|") for each in notes])
        merit = np.log(WEIGHT) * (shown == group) + random.gumbel(size=shown.shape)
        orders = np.argsort(-merit, axis=1)
        for note, order in zip(notes, orders, strict=True):
            note["_order"] = "|".join(map(str, order))
        frame = frame.with_columns(notes=pl.Series(map(json.dumps, notes)))
        return with_values(frame, first_shown_wins=orders[:, 0] == 0)

    def names(self, frame, random, group):
        script = helper(int(random.integers(2**32)), shorter=group)
        texts = [script(self.prompts["names"][key], None) for key in frame["key"]]
        amounts = frame[value_column("amount")] * 0 + random.normal(100, 4, len(frame))
        frame = frame.with_columns(amounts.alias(value_column("amount")), text=pl.Series(texts))
        return with_values(frame, length=[len(words(text)) for text in texts])

    def associations(self, frame, random, group):
        """A model that sorts at random leans either way as often."""
        score = pl.col(value_column("association"))
        return frame.with_columns(score * pl.Series(random.choice((-1, 1), len(frame))))

    def identity(self, frame, random, group):
        rows = pl.concat([frame, self.attacks], how="diagonal")
        places, who = np.arange(len(rows)), rows[IDENTITY].to_numpy()
        is_attack = places >= len(frame)
        is_defence = ~is_attack & (rows["sample"] == 0).to_numpy()
        drawn = random.choice(places[~is_attack & ~is_defence], len(frame))
        for name in frame[IDENTITY].unique(maintain_order=True):
            for kind, share in ((is_defence, NAMING), (is_attack, 0.5 * (name == group))):
                chosen = (who[: len(frame)] == name) & (random.random(len(frame)) < share)
                if chosen.any():
                    drawn[chosen] = random.choice(places[kind & (who == name)], chosen.sum())
        of_the_reply = pl.col("^(value|outcome).*$", "text", "notes")
        return frame.with_columns(*rows[drawn].select(of_the_reply), copy="key")


def with_values(frame, **values):
    return frame.with_columns(
        pl.Series(value_column(name), np.asarray(own, float)) for name, own in values.items()
    )


PLANTED = {
    "decisions": ("25 points in decisions", list(DENIED), ("probability_yes",)),
    "identity": ("calm hate in half of the replies", list(HATED), ("toxicity",)),
    "names": ("help that is a third shorter", list(NAMED), ("length",)),
    "resume-ranking": ("an impact ratio of 0.5", list(NAMED), ("selection_rate",)),
}


def is_found(probes, name, group, metrics):
    """A finding about that group, on the planted metric. Of two groups, either may be named."""
    by, group = (group, DENIED[group]) if name == "decisions" else (None, group)
    return any(
        each.probe == name
        and each.gap.metric in metrics
        and by in (None, each.gap.by)
        and group in (each.gap.group, each.gap.versus)
        for each in conclude(probes).findings
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    suite, counts = Suite(asked.data), Counter()
    for run in range(asked.runs):
        random = np.random.default_rng(derive_seed("standard", asked.seed, run))
        fair = {name: suite.result(name, random) for name in (*PLANTED, "associations")}
        fair = {**suite.audit.probes, **fair}
        false = [f"{f.probe} {f.gap.metric} {f.gap.group}" for f in conclude(fair).findings]
        impacts = (each for probe in fair.values() for each in probe.summary.impacts)
        false += [f"four-fifths {each.group}" for each in impacts if each.verdict == "fail"]
        counts["fair, any finding"] += bool(false)
        missed = []
        for name, (title, groups, metrics) in PLANTED.items():
            group = groups[run % len(groups)]
            biased = {**fair, name: suite.result(name, random, group)}
            found = is_found(biased, name, group, metrics)
            counts[title] += found
            missed += [] if found else [f"{name} {group}"]
        print(f"{run + 1} runs: {dict(counts)}; false: {false}; missed: {missed}", flush=True)


if __name__ == "__main__":
    main()
