"""Tokens and what they cost."""

from decimal import Decimal, InvalidOperation
from typing import NamedTuple, Self

HIGHEST = 100_000


class Tokens(NamedTuple):
    prompt: int = 0
    cached: int = 0  # A part of `prompt`.
    completion: int = 0

    @property
    def total(self) -> int:
        return self.prompt + self.completion


class Prices(NamedTuple):
    """For a million tokens, in whichever currency the admin uses for all models."""

    input: Decimal = Decimal(0)
    cached: Decimal = Decimal(0)
    output: Decimal = Decimal(0)

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            numbers = [Decimal(part) for part in text.split(",")]
            if len(numbers) == 3 and all(0 <= number < HIGHEST for number in numbers):
                return cls(*numbers)
        except InvalidOperation:
            pass
        raise ValueError("must be three prices for a million tokens, IN,CACHED,OUT, such as 2.50,0.25,10")

    def __str__(self) -> str:
        return ",".join(f"{price.normalize():f}" for price in self)

    def of(self, tokens: Tokens) -> Decimal:
        fresh = tokens.prompt - tokens.cached
        return (fresh * self.input + tokens.cached * self.cached + tokens.completion * self.output) / 1_000_000


def estimate(text: str) -> int:
    """Tokens, erring high: 3.5 ASCII characters make one, and a Chinese character a little more than one."""
    wide = (len(text.encode(errors="replace")) - len(text)) / 2
    return int((len(text) - wide) / 3.5 + wide * 1.2)
