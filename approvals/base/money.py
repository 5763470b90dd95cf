from decimal import Decimal

from django.conf import settings


def money(amount: Decimal) -> str:
    sign = settings.DEPUTY_CURRENCY
    sign += "\N{NO-BREAK SPACE}" if sign[-1:].isalpha() else ""
    return f"<{sign}0.01" if 0 < amount < Decimal("0.005") else f"{sign}{amount:,.2f}"
