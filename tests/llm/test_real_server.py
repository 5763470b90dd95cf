"""Both dialects against Ollama, with a model that really calls tools."""

import pytest

from assistant.agent import model_check
from assistant.llm import endpoints


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_the_real_model_calls_a_real_tool_and_takes_its_result(real_model, settings, root, api):
    settings.DEPUTY_LLM_URL, settings.DEPUTY_LLM_MODEL = real_model.url, real_model.model
    settings.DEPUTY_LLM_PROFILE, settings.DEPUTY_LLM_API = "ollama", api
    verdict = model_check.check(endpoints.default(), root)
    assert (verdict.failure, verdict.told_context, verdict.warnings) == ("", 16384, ())
