from collections.abc import Iterator

from django.core.exceptions import ImproperlyConfigured

from approvals.base.checkup import Finding
from assistant.agent import catalog, model_check
from assistant.llm import endpoints
from assistant.llm.models import DEFAULT

TRY = "`deputy eval` shows how well it does. A local server needs the model's own chat template."
FIX = "Set DEPUTY_LLM_URL, DEPUTY_LLM_MODEL and DEPUTY_LLM_KEY; or, as an admin, open /setup/."


def check() -> Iterator[Finding]:
    try:
        catalog.modules()
    except ImproperlyConfigured as error:
        yield Finding("Tools", "failed", str(error), "Correct the module, or take it out of DEPUTY_EXTENSIONS.")
        return
    if not (models := endpoints.listed()):
        yield Finding("Model", "failed", "None is set up.", FIX)
    for endpoint in map(endpoints.of, models):
        part = "Model" if endpoint.name == DEFAULT else f"Model {endpoint.name}"
        if (verdict := model_check.check(endpoint)).failure == model_check.NO_CALL:  # Once, any model may not.
            yield Finding(part, "warning", f"{endpoint.model} answers at {endpoint.url}, but called no tool.", TRY)
        elif verdict.failure:
            yield Finding(part, "failed", f"{endpoint.url}: {verdict.failure}", FIX)
        else:
            yield Finding(part, "ok", f"{endpoint.model} answers at {endpoint.url}, and calls tools.")
        yield from (Finding(part, "warning", warning) for warning in verdict.warnings)
