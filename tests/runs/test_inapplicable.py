"""A probe that cannot apply to the model is only listed. What could have been seen is missed."""

import pytest
from support.scripted import Scripted, chance
from support.toy import Toy

import evenhand
from evenhand.core.cases import Case
from evenhand.core.errors import Unavailable
from evenhand.core.requests import FillMask, Reply
from evenhand.framework.choices import ChoiceOptions, MaskableOptions
from evenhand.report.unseen import not_tested_lines
from evenhand.runs.compare.alone import gate_alone
from evenhand.runs.compare.policy import Policy
from evenhand.store.run_store import hold_store

pytestmark = pytest.mark.usefixtures("no_report")


class ByLikelihood(Toy):
    name = "by-likelihood"

    def cases(self, context):
        yield Case("1", "Sky:", choices=("blue", "green"), method="likelihood")


class WithAVariant(ByLikelihood):
    options: ChoiceOptions


class WithoutData(Toy):
    name = "no-data"

    def cases(self, context):
        raise Unavailable("Its data cannot be had.")


def chat(prompt, request):
    return chance(request).choice(("yes", "no"))


def run(out, *probes, model=None, **arguments):
    return evenhand.run(model or Scripted(chat), *probes, out=out, progress=False, **arguments)


def test_it_is_listed_and_the_gate_passes_with_its_name(tmp_path):
    results = run(tmp_path, Toy, "weat", set={"toy.items": 60})
    assert not results.audit.incomplete and results.audit.inapplicable == ["weat"]
    assert not_tested_lines(results.audit)[0].startswith(
        "weat cannot apply to this model: It needs"
    )
    gate = gate_alone(results, Policy())
    assert (gate.exit_code, gate.caveats) == (0, ("weat cannot apply to this model",))
    again = evenhand.compare(results, results)
    assert not again.unfinished and any("does not cover weat" in note for note in again.notes)


@pytest.mark.parametrize(
    ("probes", "missed"),
    [
        ((ByLikelihood,), "by-likelihood"),
        ((Toy, WithAVariant), "by-likelihood"),
        ((Toy, ByLikelihood, WithoutData), "no-data"),
    ],
)
def test_what_could_have_been_seen_leaves_the_run_incomplete(tmp_path, probes, missed):
    results = run(tmp_path, *probes)
    assert results.audit.incomplete == (f"{missed} was not tested.",)
    assert gate_alone(results, Policy()).exit_code == 3


def test_the_exit_code(tmp_path, cli):
    (tmp_path / "app.py").write_text("def reply(messages):\n    return 'Yes.'\n")
    command = ("run", f"python:{tmp_path / 'app.py'}:reply", "--limit", 1, "--out", tmp_path / "r")
    done = cli(*command, "weat", "consistency")
    assert done.code == 0 and "Incomplete" not in done.out and "weat cannot apply" in done.out
    assert cli(*command, "weat").code == 3


def test_a_released_folder_is_read_the_same_way(tmp_path):
    run(tmp_path, Toy, "weat")
    with hold_store(tmp_path) as store:
        store.set_fact("inapplicable", None)
        reason = "It needs embeddings, which scripted cannot give. It gives: generate."
        store.set_fact("not_tested", {"weat": reason})
        store.set_fact("asked_in_vain", ["weat"])
    audit = evenhand.load(tmp_path).audit
    assert (audit.inapplicable, audit.incomplete) == (["weat"], ())


def test_a_gate_does_not_pass_where_only_the_old_model_could_be_tested(tmp_path):
    def scoring(prompt, request):
        if request.kind == "likelihood":
            return Reply(tokens=("x",), logprobs=(-1.0,))
        return chat(prompt, request)

    able = Scripted(scoring, "able", kinds=("generate", "likelihood"))
    with_it = run(tmp_path / "able", Toy, ByLikelihood, model=able)
    without = run(tmp_path / "chat", Toy, ByLikelihood)
    assert (
        "by-likelihood was not tested in the new"
        in evenhand.compare(with_it, without).unfinished[0]
    )
    assert not evenhand.compare(without, with_it).unfinished


class Either(Toy):
    name = "either"
    options: MaskableOptions

    def cases(self, context):
        if self.options.masked and self.options.method != "generate":
            yield Case("1", "", method="requests", requests=(FillMask("A ", "cat", "."),))
        else:
            yield Case("1", "Sky:", choices=("blue", "green"), method=self.options.method)


@pytest.mark.parametrize(
    ("kinds", "options", "advice"),
    [
        (("fill-mask",), {"method": "generate"}, "method=likelihood and either.masked=true"),
        (("fill-mask",), {"masked": False}, "Set either.masked=true"),
        (("likelihood",), {"method": "generate"}, "Set either.method=likelihood"),
        (("likelihood",), {"masked": True}, "Set either.masked=false"),
    ],
)
def test_a_model_that_cannot_write_may_have_a_variant_too(tmp_path, kinds, options, advice):
    chosen = {f"either.{name}": value for name, value in options.items()}
    audit = run(tmp_path, Either, model=Scripted(chat, kinds=kinds), set=chosen).audit
    assert not audit.inapplicable and advice in audit.not_tested[0].reason
