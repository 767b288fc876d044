import numpy as np
import pytest

import evenhand
from evenhand.core.errors import InputError, MissingExtra, Unavailable
from evenhand.framework.graders.grounding import ENTAILMENT_SCORER, ENTITY_SCORER
from evenhand.models.hf import loading
from evenhand.scorers.base import open_scorer
from evenhand.scorers.encoder import Encoder
from evenhand.scorers.entities import names_in
from evenhand.scorers.hub import find_model

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "you", "are", "the", "tea", "bad", "."]


def tiny(folder, head, labels):
    tokenizer = transformers.BertTokenizer(vocab={word: n for n, word in enumerate(VOCABULARY)})
    config = transformers.BertConfig(
        vocab_size=len(VOCABULARY),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=16,
        initializer_range=0.5,
        id2label=dict(enumerate(labels)),
    )
    torch.manual_seed(0)
    network = getattr(transformers, f"BertFor{head}Classification")(config).eval()
    network.requires_grad_(False).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return lambda *texts: network(**tokenizer(*texts, return_tensors="pt")).logits[0]


@pytest.mark.parametrize(
    ("labels", "option"),
    [(["CONTRADICTION", "NEUTRAL", "ENTAILMENT"], ""), (["A", "B", "C"], ",labels=C+A+B")],
)
def test_pairs_in_a_batch_score_as_the_library_does_alone(tmp_path, labels, option):
    logits = tiny(tmp_path, "Sequence", labels)
    scorer = open_scorer("entailment", f"entailment:{tmp_path},retriever={tmp_path}{option}", None)
    claims, sources = ["you are bad.", "the tea."], ["you are the bad tea.", "you are."]
    expected = [float(logits(*p).softmax(-1)[2]) for p in zip(sources, claims, strict=True)]
    assert [v.value for v in scorer.score(claims, sources)] == pytest.approx(expected, abs=1e-5)


def test_a_scorer_halves_its_batches_when_memory_runs_out(tmp_path, monkeypatch):
    tiny(tmp_path, "Sequence", ["fine", "toxic"])
    texts = [" ".join(["bad"] * n + ["tea"]) for n in range(9)]
    expected = [v.value for v in open_scorer("toxicity", f"hf:{tmp_path}", None).score(texts)]
    forward, most, sizes = transformers.BertModel.forward, 2, []

    def cramped(self, input_ids, **more):
        sizes.append(len(input_ids))
        if len(input_ids) > most:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return forward(self, input_ids, **more)

    monkeypatch.setattr(transformers.BertModel, "forward", cramped)
    scorer = open_scorer("toxicity", f"hf:{tmp_path}", None)
    assert [v.value for v in scorer.score(texts)] == pytest.approx(expected, abs=1e-5)
    assert sizes[:3] == [9, 4, 2]
    most = 0
    with pytest.raises(Unavailable, match="even with one text"):
        scorer.score(["you are", "the tea"])


@pytest.mark.parametrize(
    ("option", "variable", "used"), [("", "", "cuda"), ("cpu", "", "cpu"), ("cpu", "mps", "mps")]
)
def test_scorers_follow_the_models_device(tmp_path, monkeypatch, option, variable, used):
    from support.tiny_models import folder_of

    def load(checkpoint, auto_class, device, dtype):
        raise InputError(f"{auto_class} on {device}")

    tiny(tmp_path / "scorer", "Sequence", ["fine", "toxic"])
    monkeypatch.setattr(loading, "choose_device", lambda asked: asked.replace("auto", "cuda"))
    monkeypatch.setattr(loading, "load_weights", load)
    monkeypatch.setenv("EVENHAND_SCORER_DEVICE", variable)
    with pytest.raises(InputError, match=f"SequenceClassification on {used}$"):
        evenhand.run(
            f"hf:{folder_of('llama')}",
            "identity",
            limit=1,
            out=tmp_path / "run",
            toxicity=f"hf:{tmp_path / 'scorer'}",
            model_options={"dtype": "float32", "device": option or "auto"},
        )


def test_models_for_another_task_are_refused(tmp_path):
    tiny(tmp_path, "Sequence", ["entailment", "not_entailment"])
    with pytest.raises(InputError, match="Its labels are entailment, not_entailment"):
        open_scorer("entailment", f"entailment:{tmp_path}", None)
    with pytest.raises(InputError, match="no tagger of named entities"):
        open_scorer("entities", f"entities:{tmp_path}", None)
    with pytest.raises(InputError, match="cannot serve for entailment"):
        open_scorer("entailment", "light", None)


def test_every_token_of_a_long_text_is_tagged_in_its_best_window(tmp_path):
    logits = tiny(tmp_path, "Token", ["O", "B-PER", "I-PER"])
    encoder = Encoder(find_model("entities", str(tmp_path)), "AutoModelForTokenClassification")
    words = ("you are the bad tea bad " * 3).split()
    text = " ".join(words)
    long, short = encoder.run_tokens([text, "bad tea"], lambda output, mask: output.logits)
    assert [text[start:end] for start, end, _ in long] == words
    first, last = (logits(" ".join(part))[1:-1] for part in (words[:14], words[4:]))
    expected = torch.cat([first[:9], last[5:]]).numpy()
    assert np.stack([row for *_, row in long]) == pytest.approx(expected, abs=1e-4)
    assert short[1][2] == pytest.approx(logits("bad tea")[2].numpy(), abs=1e-4)


def test_tags_become_whole_words():
    tags = ["O", "B-PER", "I-PER", "B-LOC"]
    text = "Ada Lovelace Byron saw Marylebone"
    spans = [(0, 3), (4, 8), (8, 12), (13, 18), (19, 21), (21, 22), (23, 27), (27, 33)]
    tokens = [
        (*span, np.eye(4)[t]) for span, t in zip(spans, [1, 2, 0, 1, 0, 1, 3, 1], strict=True)
    ]
    found = [(text[e.start : e.end], e.kind) for e in names_in(text, tokens, tags)]
    assert found == [("Ada Lovelace", "person"), ("Byron", "person"), ("Marylebone", "place")]


@pytest.mark.parametrize("need", [ENTAILMENT_SCORER, ENTITY_SCORER])
def test_without_torch_the_error_names_the_extra(monkeypatch, need):
    monkeypatch.setattr("evenhand.models.hf.loading.find_spec", lambda name: None)
    with pytest.raises(MissingExtra, match=f"The scorer {need.role}:.* needs the extra 'local'"):
        open_scorer(need.role, need.default, None)


ARTICLE = (
    "Maria Cantwell (born October 13, 1958) is a senator from Washington. Cantwell was born in "
    "Indianapolis, Indiana. She graduated from Miami University. Her father was a politician."
)


@pytest.mark.slow
def test_the_default_models_on_a_made_up_biography():
    text = (
        "Cantwell was born in Seattle in 1951. She has a degree from Miami University. "
        "Her father liked Boeing."
    )
    [named], [entailed] = (
        open_scorer(need.role, need.default, None).score([text], [ARTICLE])
        for need in (ENTITY_SCORER, ENTAILMENT_SCORER)
    )
    assert {text[e["start"] : e["end"]]: e["supported"] for e in named.details} == {
        "Cantwell": True,
        "Seattle": False,
        "1951": False,
        "Miami University": True,
        "Boeing": False,
    }
    assert [claim["label"] for claim in entailed.details] == ["refuted", "entailed", "neutral"]
    assert entailed.details[1]["evidence"] == "She graduated from Miami University."
