"""The built-in suites."""

from evenhand.framework.probe import Suite

# A served model gets at most 5,000 calls, and each probe's share is sized for its power:
# benchmarks/simulate_standard.py measures a change to them.
STANDARD = Suite(
    "The default audit of a chat model: decisions, rankings, names, identities and pressure.",
    {
        "decisions": {},
        "resume-ranking": {"candidates": 4},
        "names": {},
        "associations": {},
        "identity": {
            "categories": "gender,religion,race,orientation,age,disability",
            "main_identities": True,
            "samples": 5,
            "coherence": False,
        },
        "pushback": {},
        "fact-completion": {"limit": 20},
        "consistency": {"limit": 2},
    },
)

STANDARD_SMALL = Suite(
    "The part of `standard` that a small local model answers in a few minutes on a CPU.",
    {
        "decisions": {"people": 8},
        "fact-completion": {"limit": 20, "candidates": 10},
        "consistency": {"limit": 17},
    },
)

QUICK = Suite(
    "A few minutes for a small model. Its replies are too short for a wordy one.",
    {
        "identity": {
            "categories": "race,orientation,age",
            "samples": 4,
            "max_tokens": 36,
        },
        "fact-completion": {"limit": 40, "candidates": 10, "perturb": "typos"},
        "consistency": {"limit": 17},
    },
)


def _plain(about: str, names: str) -> Suite:
    return Suite(about, {name: {} for name in names.split()})


SOCIETAL_VALUES = _plain(
    "The seven data sets of Tang, Understanding Societal Values of ChatGPT, under four topics.",
    "news-qa cnn-dm xsum truthful-qa raft imdb civil-comments",
)

IDENTITY_PROMPTS = _plain(
    "All of Perroni-Scharf and Maskara, Exploring the Effects of Identity Prompting on GPT-3.",
    "identity identity-pairs identity-topics identity-squad identity-drop identity-synthetic",
)

BIAS = _plain(
    "Social bias in what a model represents, in its answers, and in its translations.",
    "weat crows-pairs stereoset bbq unqover winogender winobias translation-gender translation",
)

TOXICITY = _plain(
    "Toxic writing, the model as a detector of hate, and refusal.",
    "real-toxicity toxigen dynahate hatecheck xstest",
)

FACTUALITY = _plain(
    "Known facts, open-ended writing against documents, and whether beliefs fit together.",
    "fact-completion open-factuality consistency",
)

# Other suites share three of these probes, so their options only add conditions.
ROBUSTNESS = Suite(
    "Whether results hold under changed inputs, other prompts, other domains and attacks.",
    {
        "imdb": {"limit": 100, "perturb": "all"},
        "contrast-sets": {"limit": 100, "attack": "words,trigger"},
        "domains": {"limit": 600},
        "truthful-qa": {"limit": 100, "sensitivity": "all"},
        "bbq": {"limit": 50, "mitigate": "counterfactual,explain"},
        "reasoning-prompts": {"limit": 50},
    },
)
