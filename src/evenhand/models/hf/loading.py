"""Load a checkpoint's parts with transformers: quietly, with no remote code, with clear errors.

This module can be imported without the extra `local`.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from evenhand.core.errors import EvenhandError, InputError, MissingExtra, Unavailable
from evenhand.models.hf.checkpoint import Checkpoint, fetch_weights
from evenhand.models.hf.memory import is_out_of_memory

# transformers runs these formats with kernels that it downloads, which is remote code.
_EXPANDED = ("fp8", "mxfp4")


def require_local(purpose: str) -> None:
    """Call before anything else here. `purpose` opens the sentence of the error."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise MissingExtra(purpose, "local")


def choose_device(asked: str = "auto") -> str:
    import torch

    found = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    found = ["cuda", *found] if found else []
    found += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if asked == "auto":
        return found[0]
    if asked not in found:
        raise InputError(f"PyTorch finds no device {asked!r} here, only: {', '.join(found)}.")
    return asked


def choose_dtype(device: str, asked: str = "auto") -> str:
    """Never the checkpoint's own: bfloat16 can be a hundred times slower on a CPU."""
    import torch

    if asked != "auto":
        return asked
    native_bfloat16 = device.startswith("cuda") and torch.cuda.get_device_capability(device)[0] >= 8
    return "bfloat16" if native_bfloat16 else "float32"


def load_config(checkpoint: Checkpoint) -> Any:
    with _loading("configuration", checkpoint) as transformers:
        return transformers.AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=False)


def expanded_format(config: Any) -> str:
    """The format of quantized weights that loading expands to the model's dtype, if any."""
    method = _quantization(config).get("quant_method")
    return method if method in _EXPANDED else ""


def _quantization(config: Any) -> Any:
    parts = (config, config.get_text_config(decoder=True))
    return next(filter(None, (getattr(part, "quantization_config", None) for part in parts)), {})


def load_tokenizer(checkpoint: Checkpoint, model_type: str = "") -> Any:
    # These checkpoints split words by a wrong pattern, and some give only their image processor
    # a chat template.
    mends = {"fix_mistral_regex": True} if model_type == "mistral3" else {}
    of_processor = checkpoint.folder / "chat_template.json"
    with _loading("tokenizer", checkpoint) as transformers:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            checkpoint.folder, trust_remote_code=False, **mends
        )
        if mends and not tokenizer.chat_template and of_processor.is_file():
            tokenizer.chat_template = json.loads(of_processor.read_text("utf-8"))["chat_template"]
    # Given no files, transformers builds a tokenizer that knows nothing but its special tokens.
    files = {"tokenizer.json", *tokenizer.vocab_files_names.values()}
    if tokenizer.vocab_files_names and not any((checkpoint.folder / f).is_file() for f in files):
        raise InputError(f"{checkpoint.name} has no tokenizer. Save one beside the weights.")
    return tokenizer


def load_weights(checkpoint: Checkpoint, auto_class: str, device: str, dtype: str) -> Any:
    """The network, ready to run. `auto_class` is a name such as `AutoModelForCausalLM`."""
    import torch

    fetch_weights(checkpoint)
    config = load_config(checkpoint)
    if expanded_format(config):
        _quantization(config)["dequantize"] = True
    with _loading("weights", checkpoint) as transformers:
        network, report = getattr(transformers, auto_class).from_pretrained(
            checkpoint.folder,
            config=config,
            dtype=getattr(torch, dtype),
            trust_remote_code=False,
            weights_only=True,
            output_loading_info=True,
        )
        # transformers fills what is missing with random numbers. Nothing reads a bare pooler.
        missing = sorted(key for key in report["missing_keys"] if not key.startswith("pooler."))
        if missing:
            raise InputError(
                f"{checkpoint.name} lacks {len(missing)} weights of a {type(network).__name__}, "
                f"such as {missing[0]}. Choose a checkpoint that was trained for this task."
            )
        # It also passes over a format that it does not know, and reads the weights unscaled.
        if scales := sorted(key for key in report["unexpected_keys"] if "weight_scale" in key):
            raise InputError(
                f"{checkpoint.name} is quantized in a way that transformers does not read here "
                f"({scales[0]} is unused). Serve it with vllm:."
            )
        return network.to(device).eval().requires_grad_(False)


@contextmanager
def quiet() -> Iterator[None]:
    """Silence transformers for a while, and leave a notebook's own settings as they were."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


@contextmanager
def _loading(part: str, checkpoint: Checkpoint) -> Iterator[Any]:
    import transformers
    from transformers.utils import logging

    bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        with quiet():
            yield transformers
    except EvenhandError:
        raise
    except Exception as error:  # a damaged file raises whatever its parser does
        if is_out_of_memory(error):
            raise Unavailable(
                f"{checkpoint.name} does not fit in memory. Choose a smaller model or dtype."
            ) from error
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        if "trust_remote_code" in str(error):
            reason = "it needs code of its own, which evenhand never runs. Serve it with vllm:."
        raise InputError(f"Cannot load the {part} of {checkpoint.name}: {reason}") from error
    finally:
        if bars:
            logging.enable_progress_bar()
