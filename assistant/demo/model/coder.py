"""The scripted model as opencode's coder. Its main job is to write a unit test for a function, and really run it.

It looks for the function, writes it if the workspace has none, and reports what the test run printed.
"""

import re
from pathlib import PurePosixPath

from assistant.demo.model import cents
from assistant.demo.model.replies import Calls, Say
from assistant.demo.service import JSON
from sandbox.opencode import prompts

AT_A_LOSS = (
    "I am a scripted stand-in for a model. I can only write a unit test for add() or slugify(), "
    "or fix the failing test in contoso/widgets and then cover negative numbers."
)
# For each function that it knows: a module for it, its source, a plain check, and a check of an edge case.
FUNCTIONS = {
    "add": ("calc", "def add(a, b):\n    return a + b\n", "add(2, 3), 5", "add(-2, -3), -5"),
    "slugify": (
        "slugs",
        'import re\n\n\ndef slugify(text):\n    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))\n',
        'slugify("Hello, World!"), "hello-world"',
        'slugify(" -- "), ""',
    ),
}


def is_coder(request: JSON) -> bool:
    """Whether the request comes from opencode in one of Deputy's sandboxes."""
    return any(prompts.SETTING in text for text in _texts(request, "user"))


def reply(request: JSON) -> Say | Calls:
    asked = _texts(request, "user")
    job = next(text for text in asked if prompts.SETTING in text).partition(prompts.SETTING)[0]
    results, approved = _texts(request, "tool"), any(prompts.BUILD in text for text in asked)
    if repair := cents.job_in(job):
        return repair.reply(results, approved)
    name = next((name for name in ("slugify", "add") if re.search(rf"\b{name}\b", job, re.IGNORECASE)), "")
    if not name:
        return Say(AT_A_LOSS)
    if not results:
        return Calls(
            ("grep", {"pattern": rf"^def {name}\(", "include": "*.py"}), text=f"I will look for {name}() first."
        )
    found = re.search(r"/workspace/(\S+\.py)\b", results[0])
    module = PurePosixPath("/workspace", found[1] if found else f"{FUNCTIONS[name][0]}.py")
    feedback = [match[1] for text in asked if (match := re.search(r"feedback:\n\n(.*?)\n\n---", text, re.DOTALL))]
    if not approved:
        return Say(_plan(name, module, bool(found), feedback))
    test = module.with_name(f"test_{module.name}")
    steps = [
        *([] if found else [("write", {"filePath": str(module), "content": FUNCTIONS[name][1]})]),
        ("write", {"filePath": str(test), "content": _test(name, module.stem, bool(feedback))}),
        ("bash", {"command": f"python3 -m unittest discover -v -s {test.parent}", "description": "Run the test"}),
    ]
    if len(results) <= len(steps):
        return Calls(steps[len(results) - 1])
    ran = re.search(r"Ran \d+ tests?", results[-1])
    verdict = (
        f"{ran[0]}: {'all passed' if re.search('(?m)^OK', results[-1]) else 'it fails'}" if ran else "It was not run"
    )
    return Say(f"I wrote {test.name}, a unit test for {name}(). {verdict}.")


def _plan(name: str, module: PurePosixPath, exists: bool, feedback: list[str]) -> str:
    steps = [
        *([] if exists else [f"Write {name}() in {module.name}, as the workspace has none."]),
        f"Write test_{module.name}, which checks an ordinary case of {name}().",
        *([f"Check an edge case too, following your feedback: {feedback[-1]}"] if feedback else []),
        "Run the test with unittest.",
    ]
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, start=1))


def _test(name: str, module: str, thorough: bool) -> str:
    plain, edge = FUNCTIONS[name][2:]
    cases = {"ordinary": plain, **({"edge": edge} if thorough else {})}
    methods = "\n".join(f"    def test_{case}_case(self):\n        self.assertEqual({cases[case]})\n" for case in cases)
    return (
        f"import unittest\n\nfrom {module} import {name}\n\n\nclass {name.title()}Test(unittest.TestCase):\n{methods}"
    )


def _texts(request: JSON, role: str) -> list[str]:
    contents = [message.get("content") or "" for message in request["messages"] if message["role"] == role]
    return [text if isinstance(text, str) else "\n".join(part.get("text", "") for part in text) for text in contents]
