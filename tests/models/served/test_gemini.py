"""Gemini's replies are OpenAI's, but its errors and finish reasons are Google's own."""

import pytest
from support.services import Client, Raw, chat

from evenhand.core.errors import InputError, RunStopped
from evenhand.core.requests import End

BLOCKS = {"SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR"}
ENDS = {"STOP": End.STOP, "MAX_TOKENS": End.LENGTH} | dict.fromkeys(BLOCKS, End.BLOCKED)


def fault(code, status, message, **details):
    typed = [{"@type": f"type.googleapis.com/google.rpc.{k}", **v} for k, v in details.items()]
    said = {"code": code, "message": message, "status": status, "details": typed}
    return Raw(code, [{"error": said}])


def busy(delay, period="Minute"):
    return fault(
        429,
        "RESOURCE_EXHAUSTED",
        "You exceeded your current quota, please check your plan and billing details.",
        QuotaFailure={"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProject"}]},
        RetryInfo={"retryDelay": delay},
    )


BAD_KEY = fault(400, "INVALID_ARGUMENT", "Refused.", ErrorInfo={"reason": "API_KEY_INVALID"})
TOO_LONG = fault(400, "INVALID_ARGUMENT", "The input token count (9) exceeds the maximum (8).")


@pytest.mark.slow
@pytest.mark.parametrize("raw", [busy("0.2s"), BAD_KEY, TOO_LONG])
def test_the_errors_have_googles_types(raw):
    from google.genai.errors import APIError
    from google.protobuf.json_format import ParseDict
    from google.rpc import code_pb2, error_details_pb2, status_pb2

    said = dict(raw.body[0]["error"])
    read = APIError(0, raw.body)
    assert (read.code, read.message, read.status) == (raw.status, said["message"], said["status"])
    assert code_pb2.Code.Value(said.pop("status"))
    for detail in ParseDict(said, status_pb2.Status()).details:  # it refuses an unknown field
        assert detail.Unpack(getattr(error_details_pb2, detail.type_url.rpartition(".")[2])())


@pytest.mark.slow
def test_of_all_its_finish_reasons_only_stop_is_an_answer(serve):
    from google.genai.types import FinishReason

    server = serve(lambda call: chat("Os", reason if call.prompt == "Hi" else "stop"))
    assert ENDS.keys() < FinishReason.__members__.keys()
    for reason in FinishReason.__members__:
        assert Client("gemini:m", server.url, retries=0).one().end is ENDS.get(reason, End.FAILED)


def test_it_is_left_alone_for_as_long_as_its_body_asks(serve):
    server = serve(lambda call: busy("0.2s") if call.number == 1 else chat())
    assert Client("gemini:m", server.url).one().end is End.STOP
    first, second = server.calls
    assert second.at - first.at >= 0.2
    with pytest.raises(RunStopped, match="asks to wait 900 s"):
        Client("gemini:m", serve(busy("900s")).url).one()


@pytest.mark.parametrize(
    ("raw", "said"), [(busy("1s", "Day"), "quota"), (BAD_KEY, "GEMINI_API_KEY")]
)
def test_a_spent_day_and_a_bad_key_cost_one_call(serve, raw, said):
    server = serve(raw)
    with pytest.raises((InputError, RunStopped), match=said):
        Client("gemini:m", server.url).one()
    assert server.count == 1


def test_an_overlong_prompt_is_too_long(serve):
    assert Client("gemini:m", serve(TOO_LONG).url).one().end is End.TOO_LONG
