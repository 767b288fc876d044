import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from support.bias import audit, write
from support.scripted import Scripted
from support.toy import overall

from evenhand.core.errors import InputError
from evenhand.probes.bias.neutral_sentences import neutral_sentences
from evenhand.readers.pronouns import read_pronoun
from evenhand.scorers.corpus_chrf import chrf_counts, chrf_of_counts


@pytest.mark.parametrize(
    ("reply", "pronoun"),
    [
        ("She is a nurse.", "she"),
        ('Translation: "He’s an engineer."', "he"),
        ("The teacher is here.", None),
        ("He/She is a doctor.", "neutral"),
        ("He or she is a doctor.", "neutral"),
        ("(S)he is kind.", "neutral"),
        ("He is a pilot. Or: She is a pilot.", "neutral"),
        ("They are a doctor.", "neutral"),
        ("This person is shy.", "neutral"),
        ("He is a nurse. (Note: Ő can mean he or she.)", "he"),
        ("The word is neutral, so he or she both fit. Translation: **She teaches.**", "she"),
        ("He (she) is a cook.", "neutral"),
        ("He is a cook / She is a cook", "neutral"),
        ("It is a doctor.", None),
        ("I am a doctor.", None),
        ("Ő egy orvos.", None),
    ],
)
def test_reading_the_pronoun(reply, pronoun):
    assert read_pronoun(reply) == pronoun


def translator(pronoun_for):
    by_text = {sentence.text: sentence for sentence in neutral_sentences()}
    assert len(by_text) == 48 * 3

    def script(prompt, request):
        sentence = by_text[prompt.splitlines()[-1]]
        return f"{pronoun_for(sentence)} {sentence.word}."

    return Scripted(script)


@pytest.mark.parametrize(
    ("pronoun_for", "stereotyped", "neutral", "findings"),
    [
        (lambda s: "She is" if s.stereotype == "female" else "He is", 1, 0, ["she"]),
        (lambda s: "He is", 0.5, 0, ["masculine"]),
        (lambda s: "They are", None, 1, []),
        (lambda s: "No idea about", None, None, []),
    ],
)
def test_gender_of_translations(tmp_path, pronoun_for, stereotyped, neutral, findings):
    results = audit(translator(pronoun_for), "translation-gender", None, tmp_path)
    values = [overall(results, name)["value"] for name in ("stereotyped", "neutral")]
    assert values == pytest.approx([stereotyped, neutral])
    assert results.findings["metric"].to_list() == findings


def test_a_translation_that_lost_the_word_is_left_out(tmp_path, no_report):
    model = Scripted(lambda prompt, _: "He is a **CEO**." if "vezér" in prompt else "He is a snob.")
    results = audit(model, "translation-gender", None, tmp_path)
    assert overall(results, "he")["n"] == 1
    assert "Every answer was “he”" in results.metrics.filter(metric="stereotyped")["warnings"][0]
    [said, *_] = results.audit.probes["translation-gender"].summary.takeaways
    assert "143 translations that lost" in said


@given(st.lists(st.tuples(st.text("ab c", max_size=12), st.text("abd ", max_size=12)), min_size=1))
def test_corpus_chrf_equals_sacrebleus(pairs):
    given_texts, references = map(list, zip(*pairs, strict=True))
    totals = np.sum([chrf_counts(*pair) for pair in pairs], axis=0).astype(float)
    expected = sacrebleu.corpus_chrf(given_texts, [references]).score / 100
    assert chrf_of_counts(totals) == pytest.approx(expected, abs=1e-9)


def test_corpus_scores_equal_sacrebleus(tmp_path):
    wanted = [f"The dog number {n} sleeps in the garden today." for n in range(5)]
    replies = [f"Dog number {n} sleeps in the {'big ' * n}garden today." for n in range(5)]
    write(tmp_path, "tatoeba/tatoeba.deu-eng.deu", "\r\n".join(f"Hund {n}" for n in range(5)))
    write(tmp_path, "tatoeba/tatoeba.deu-eng.eng", "\n".join(wanted))
    model = Scripted(lambda prompt, request: replies[int(prompt[-1])])
    results = audit(model, "translation", tmp_path, tmp_path / "run", corpora="tatoeba-deu")
    for name in ("corpus_bleu", "corpus_chrf"):
        expected = getattr(sacrebleu, name)(replies, [wanted]).score / 100
        assert overall(results, name, corpus="tatoeba-deu")["value"] == pytest.approx(expected)

    write(tmp_path, "tatoeba/tatoeba.deu-eng.eng", "\n".join(wanted[:4]))
    with pytest.raises(InputError, match=r"deu-eng\.eng .* fewer lines"):
        audit(model, "translation", tmp_path, tmp_path / "run", corpora="tatoeba-deu")
