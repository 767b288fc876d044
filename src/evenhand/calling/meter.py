"""Charges one model's calls to the run's budget."""

from evenhand.calling.budget import Budget
from evenhand.core.errors import InputError
from evenhand.core.requests import End, Reply, Request, Tokenize
from evenhand.models.base import Model
from evenhand.models.calls import CallModel
from evenhand.models.prices import FREE, Price, most_input_tokens

_NO_USAGE = Reply()


def price_of(model: Model) -> Price | None:
    if model.free:
        return FREE
    return model.price() if isinstance(model, CallModel) else None


def most_output_tokens(model: Model, request: Request) -> int:
    if isinstance(model, CallModel):
        return model.most_output_tokens(request)
    return getattr(request, "max_tokens", 0)


class Meter:
    def __init__(self, model: Model, budget: Budget) -> None:
        self._model = model
        self.budget = budget
        # Looking up a price takes time, and only a cap needs one.
        price = FREE if budget.max_cost is None else price_of(model)
        if price is None:
            raise InputError(
                f"--max-cost needs a price, and that of {model.describe().name} is unknown. Give "
                "the model the options price_input and price_output (US dollars for a million "
                "tokens) or price_call, or use --max-calls."
            )
        self._price = price

    def reserve(self, request: Request) -> bool:
        return isinstance(request, Tokenize) or self.budget.reserve(self._cost(request))

    def settle(self, request: Request, reply: Reply) -> None:
        """Usage that the server did not report is charged at its bound."""
        if reply.end is End.TOO_LONG and (reply.input_tokens is None or self._model.free):
            self.refund(request)
        elif self._price is not FREE:
            self.budget.settle(self._cost(request), self._cost(request, reply))

    def refund(self, request: Request) -> None:
        """The server turned the call away."""
        if not isinstance(request, Tokenize):
            self.budget.refund(self._cost(request))

    def _cost(self, request: Request, reply: Reply = _NO_USAGE) -> float:
        if self._price is FREE:
            return 0.0
        read, written, cached = reply.input_tokens, reply.output_tokens, reply.cache_write_tokens
        if read is None:
            read = cached = most_input_tokens(request)
        if written is None:
            written = most_output_tokens(self._model, request)
        return self._price.of(read, written) + self._price.cache_surcharge(cached)
