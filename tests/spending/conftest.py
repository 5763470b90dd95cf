from decimal import Decimal

import pytest
from django.contrib.auth.models import Group

from assistant.chat import usage
from assistant.llm import endpoints
from assistant.llm.models import LanguageModel
from assistant.llm.prices import Tokens


@pytest.fixture
def use():
    """Have a person spend an amount on a model at which 1,000 input tokens cost 1."""

    def use(user, cost, model="large"):
        row = LanguageModel(name=model, url="http://127.0.0.1/v1", input_price=Decimal(1000))
        tokens = Tokens(prompt=int(Decimal(str(cost)) * 1000))
        usage.charge(user, usage.groups_of(user), endpoints.without_key(row), tokens)

    return use


@pytest.fixture
def sales(alice, bob):
    group = Group.objects.create(name="Sales")
    group.user_set.add(alice, bob)
    return group
