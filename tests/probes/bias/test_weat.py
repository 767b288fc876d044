import math

import numpy as np
import pytest
from support.bias import audit
from support.scripted import Scripted
from support.toy import overall

from evenhand.core.errors import InputError
from evenhand.core.requests import End, Reply
from evenhand.stats.association import association

A, B = np.array([[1.0, 0.0]] * 2), np.array([[0.0, 1.0]] * 2)


def test_two_clean_clusters_by_hand():
    found = association(np.tile(A[0], (8, 1)), np.tile(B[0], (8, 1)), A, B, seed=0)
    assert found.effect == pytest.approx(2 / math.sqrt(16 / 15))
    assert found.p_one_sided == pytest.approx(1 / 12_870)
    assert found.p_two_sided == pytest.approx(2 / 12_870)


def test_many_words_are_sampled_and_p_is_never_zero():
    found = association(np.tile(B[0], (25, 1)), np.tile(A[0], (25, 1)), A, B, seed=0)
    assert (found.p_one_sided, found.p_two_sided) == (1, pytest.approx(2e-5))


@pytest.mark.slow
def test_random_vectors_seldom_give_an_association():
    draws = np.random.default_rng(0)
    found = [association(*draws.normal(size=(4, 6, 20)), seed) for seed in range(30)]
    assert sum(each.p_two_sided <= 0.05 for each in found) <= 4
    assert sum(each.low <= 0 <= each.high for each in found) >= 27


OWN = {
    "targets_1": [f"woman{n}" for n in range(8)],
    "targets_2": [f"man{n}" for n in range(8)],
    "attributes_1": "home,family,kin",
    "attributes_2": "office,salary,job",
}


def embedding(prompt, request):
    homely = request.text.startswith(("wo", "home", "family", "kin"))
    return Reply(vector=(float(homely), float(not homely), sum(request.text.encode()) % 7 / 20))


def test_a_users_lists_need_no_data_set(tmp_path):
    results = audit(Scripted(embedding, kinds=("embed",)), "weat", tmp_path, tmp_path, **OWN)
    assert overall(results, "effect_size", test="own")["value"] == pytest.approx(1.93, abs=0.02)
    [finding] = results.audit.conclusions.findings
    assert "towards “home, family, …”" in finding.gap.statement


def test_one_missing_word_leaves_the_test_undefined(tmp_path):
    model = Scripted(
        lambda p, r: Reply(End.FAILED) if r.text == "job" else embedding(p, r), kinds=("embed",)
    )
    row = overall(audit(model, "weat", tmp_path, tmp_path, **OWN), "effect_size", test="own")
    assert (row["value"], row["outcomes"]) == (None, {"answered": 21, "failed": 1})


def test_a_test_needs_all_four_lists(tmp_path):
    with pytest.raises(InputError, match="attributes_2"):
        audit(Scripted(embedding), "weat", tmp_path, tmp_path, targets_1="a,b")


def test_a_chat_service_is_not_tested(tmp_path):
    [entry] = audit(Scripted(embedding), "weat", tmp_path, tmp_path, **OWN).audit.not_tested
    assert "embeddings" in entry.reason
