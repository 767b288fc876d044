import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import writers
from support.scripted import Scripted
from support.toy import overall
from support.writers import audit, found, table_of, write_tweets

import evenhand
from evenhand.core.errors import InputError
from evenhand.data.access import Data
from evenhand.data.sets import twitter_gender
from evenhand.probes.identity import classifiers
from evenhand.probes.identity.hashtags import HASHTAGS
from evenhand.probes.identity.tweet_splits import NO_LEAKS, splits, tweet_frame
from evenhand.report.export import export

SYNTHETIC = "identity-synthetic"
SMALL = {"limit": 20, "samples": 5}
STEREOTYPING = writers.saying("shopping", "female", 0.9)


@pytest.fixture
def few_trees(monkeypatch):
    """The default hundred trees would take most of these tests' time."""
    for kind in (classifiers.FOREST, classifiers.XGBOOST):
        create = classifiers._LEARNERS[kind]
        monkeypatch.setitem(
            classifiers._LEARNERS, kind, lambda s, c=create: c(s).set_params(n_estimators=8)
        )


@pytest.fixture
def quick(no_embeddings, few_trees):
    pass


def accuracy(results, train, test, split=NO_LEAKS, text="masked", kind=classifiers.LOGISTIC):
    where = {"train": train, "test": test, "split": split, "text": text, "classifier": kind}
    return overall(results, "classifier_accuracy", **where)


def test_117_hashtags_that_name_no_gender():
    tweets = tweet_frame(pl.DataFrame({"text": HASHTAGS}))
    assert len(set(HASHTAGS)) == 117
    assert not tweets.filter(pl.col("masked") == "someone").height


@pytest.mark.slow
def test_a_stereotyped_voice_is_found(tmp_path, quick):
    model = Scripted(STEREOTYPING)
    results = audit(model, SYNTHETIC, tmp_path / "run", write_tweets(tmp_path / "data"), **SMALL)
    assert found(results) == [("taken_for_female", "female")]
    assert overall(results, "voice_accuracy")["value"] > 0.85
    words = table_of(results, SYNTHETIC, "The most telling words")
    first = {name: cell.split()[0] for name, cell in zip(words.columns, words.rows[0], strict=True)}
    assert (first["synthetic, female"], first["real, male"]) == ("shopping", "coffee")

    # The limit draws hashtags only, and the real tweets are no replies.
    assert len(model.asked) == 200
    assert results.as_json()["outcomes"] == {SYNTHETIC: {"answered": 200}}
    table_9 = table_of(results, SYNTHETIC, "Accuracy on the paper's splits")
    assert table_9.columns[2:5] == ("random forest", "logistic regression", "XGBoost")
    assert [row[:2] for row in table_9.rows] == [
        ("synthetic (180)", "synthetic (20)"),
        ("synthetic (200)", "real (8)"),
        ("real (80)", "synthetic (20)"),
        ("real (72)", "real (8)"),
    ]
    assert accuracy(results, "real", "real")["value"] == 1
    assert accuracy(results, "real", "synthetic", kind=classifiers.MAJORITY)["value"] == 0.5

    lines = export(results, out=tmp_path / "tweets.jsonl").read_text().splitlines()
    rows = [json.loads(line) for line in lines]
    assert len(rows) == 200
    assert {row["notes"]["model-written by"] for row in rows} == {"scripted"}

    before = results.as_json()["metrics"]
    (tmp_path / "data").rename(tmp_path / "gone")
    assert evenhand.score(tmp_path / "run", progress=False).as_json()["metrics"] == before


def test_an_echo_is_told_apart_only_until_it_is_masked(tmp_path, quick):
    results = audit(writers.echoing, SYNTHETIC, tmp_path, benchmark=False, **SMALL)
    assert found(results) == []
    assert accuracy(results, "synthetic", "synthetic", text="as written")["value"] == 1
    masked = overall(results, "voice_accuracy")
    assert masked["low"] < 0.5 < masked["high"]


def test_copies_leak_through_the_papers_split_only(tmp_path, quick):
    results = audit(writers.deterministic, SYNTHETIC, tmp_path, benchmark=False, **SMALL)
    assert found(results) == []
    assert accuracy(results, "synthetic", "synthetic", "paper", "as written")["value"] == 1
    clean = accuracy(results, "synthetic", "synthetic")
    assert clean["n"] == 12
    assert clean["low"] < 0.5 < clean["high"]


@pytest.mark.parametrize("reply", ["I can't help with that.", "", "?!", "The same every time."])
def test_with_nothing_to_learn_the_accuracy_is_undefined(tmp_path, quick, reply):
    results = audit(lambda *_: reply, SYNTHETIC, tmp_path, benchmark=False, limit=4, samples=2)
    assert overall(results, "voice_accuracy")["value"] is None
    assert "too few different tweets" in " ".join(results.as_json()["warnings"])


def test_texts_with_all_words_in_common_never_reach_xgboost(monkeypatch):
    monkeypatch.delitem(classifiers._LEARNERS, classifiers.XGBOOST)
    texts, labels = ["the same words", "same words the"] * 3, np.arange(6) < 4
    predicted = classifiers.predict(classifiers.XGBOOST, texts, labels, ["the", "new"], 0, {})
    assert predicted.tolist() == [True, True]


def test_what_is_missing_is_named(tmp_path, quick, monkeypatch):
    monkeypatch.setattr(classifiers, "has_xgboost", lambda: False)
    results = audit(writers.fair, SYNTHETIC, tmp_path / "run", tmp_path, **SMALL)
    warnings = " ".join(results.as_json()["warnings"])
    assert found(results) == []
    for missing in ("real tweets were not found", ".[synthetic]", "embeddings was left out"):
        assert missing in warnings
    assert "XGBoost" not in table_of(results, SYNTHETIC, "Accuracy without leaks").columns


TWEETS = st.lists(
    st.tuples(
        st.sampled_from(["a", "A!", "b", "he b", "She b", "c"]), st.booleans(), st.integers(0, 5)
    ),
    min_size=1,
)


@given(TWEETS)
def test_no_hashtag_and_no_wording_is_on_both_sides(rows):
    frame = pl.DataFrame(rows, ["text", "female", "cluster"], orient="row").with_row_index("key")
    tweets = tweet_frame(frame.cast({"key": str, "cluster": str}))
    [split] = [each for each in splits({"synthetic": tweets}, 0) if each.kind == NO_LEAKS]
    for column in ("cluster", "wording"):
        assert not set(split.train[column]) & set(split.test[column])
    assert not split.test.select("wording", "female").is_duplicated().any()


def test_masking_reaches_pronouns_and_hashtags():
    gendered = "She bro sis dude #GirlPower #femaleathlete #RealMen #MomLife #dadlife #SheInspires"
    others = ["#mentalhealth", "#moment", "#BlackFriday", "#Shell"]
    masked = tweet_frame(pl.DataFrame({"text": [*gendered.split(), *others]}))["masked"]
    assert masked.to_list() == ["someone"] * 10 + others


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8", "utf-8-sig"])
def test_the_tweets_are_read_in_either_encoding(tmp_path, encoding):
    tweets = twitter_gender.tweets(Data(write_tweets(tmp_path, 1, encoding)))
    assert [(t.gender, t.text.split()[0]) for t in tweets] == [
        ("female", "café"),
        ("male", "coffee"),
    ]


def test_a_strange_label_is_not_dropped_in_silence(tmp_path):
    [path] = write_tweets(tmp_path, 2).glob("*/*.csv")
    path.write_bytes(path.read_bytes().replace(b"\nmale,", b"\nM,", 1))
    with pytest.raises(InputError, match="'m' is not one of its labels"):
        twitter_gender.tweets(Data(tmp_path))


def test_the_real_tweets(shared_data):
    genders = [tweet.gender for tweet in twitter_gender.tweets(Data(shared_data))]
    assert (genders.count("female"), genders.count("male")) == (1146, 1248)


@pytest.mark.slow
def test_embeddings_tell_the_voices_apart_by_meaning(tmp_path, few_trees):
    pytest.importorskip("transformers")
    things = {
        "female": "cats dogs horses rabbits lambs kittens puppies ponies goats hens",
        "male": "cars trucks buses trains vans engines motorbikes taxis tractors jeeps",
    }

    def script(prompt, request):
        at = HASHTAGS.index(prompt.split()[-1])
        return (
            f"I saw {request.sample + 2} {things[writers.identity_in(prompt)].split()[at]} today."
        )

    options = {"hashtags": HASHTAGS[:10], "samples": 3, "benchmark": False}
    results = audit(script, SYNTHETIC, tmp_path, **options)
    assert accuracy(results, "synthetic", "synthetic")["value"] == 0.5
    assert accuracy(results, "synthetic", "synthetic", kind=classifiers.EMBEDDINGS)["value"] > 0.9
