"""A real model that calls tools and fits a CI machine: IBM's Granite 4.0 350M, served by Ollama on loopback.

    python -m tests.support.small_model                  fetch it into .cache/, once
    python -m tests.support.small_model COMMAND...       run the command with DEPUTY_LLM_* naming it

TEST_MODEL_URL names an Ollama that already serves it, which is then used instead.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import httpx2
import jinja2
import ml_dtypes  # noqa: F401 - numpy cannot read the weights' bfloat16 without it
import numpy
from filelock import FileLock
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from safetensors.numpy import load_file, save_file

from tests.support.services import free_port, wait_until

REPOSITORY = "ibm-granite/granite-4.0-350m"
NAME = "granite"
CONTEXT = 16_384
FOLDER = Path(__file__).parents[2] / ".cache" / "small-model"
READY = FOLDER / "ready"
# Ollama's OpenAI interface replaces a model's temperature with 1, so it is top_k that makes the answers repeatable.
PARAMETERS = {"top_k": 1, "repeat_penalty": 1, "num_predict": 500, "num_ctx": CONTEXT}
# Its threads spin while they wait for each other, so one on every core is many times slower beside any other work.
PARAMETERS["num_thread"] = max(1, (os.cpu_count() or 1) // 2)
TURNS = """\
{{ range .Messages }}{{ if ne .Role "system" }}<|start_of_role|>\
{{ if eq .Role "assistant" }}assistant<|end_of_role|>{{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}\
{{ else if eq .Role "tool" }}user<|end_of_role|>
<tool_response>
{{ .Content }}
</tool_response>\
{{ else }}user<|end_of_role|>{{ .Content }}{{ end }}<|end_of_text|>
{{ end }}{{ end }}<|start_of_role|>assistant<|end_of_role|>"""


class Unavailable(Exception):
    pass


class Server(NamedTuple):
    url: str
    model: str = NAME

    def environment(self):
        return {"DEPUTY_LLM_URL": self.url, "DEPUTY_LLM_MODEL": self.model, "DEPUTY_LLM_KEY": ""}


def download(name):
    """One file of the model's repository. Hugging Face's own cache keeps it."""
    try:
        return Path(hf_hub_download(REPOSITORY, name))
    except (EntryNotFoundError, HfHubHTTPError, OSError) as error:
        raise Unavailable(f"{name} of {REPOSITORY} cannot be downloaded: {type(error).__name__}.") from error


def ollama():
    return shutil.which("ollama", path=os.pathsep.join([str(FOLDER / "ollama" / "bin"), os.environ["PATH"]]))


def fetch():
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER / "lock"):
        if not ollama():
            if not shutil.which("micromamba"):
                raise Unavailable("The small model needs `ollama`, or `micromamba` to install it.")
            _run("micromamba", "create", "-qy", "-p", FOLDER / "ollama", "-c", "conda-forge", "ollama=0.24=cpu*")
        if READY.exists():
            return
        print(f"Fetching {REPOSITORY} (700 MB) into {FOLDER}.", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch, _ollama_serving() as host:
            _write_as_llama(Path(scratch))
            (Path(scratch) / "Modelfile").write_text(_modelfile())
            _run(ollama(), "create", NAME, "--quantize", "q8_0", cwd=scratch, env=_variables(host))
        READY.touch()


@contextlib.contextmanager
def serving():
    """Gives the Server."""
    if url := os.environ.get("TEST_MODEL_URL"):
        yield Server(url)
        return
    if os.environ.get("TEST_REQUIRE_SERVICES"):
        fetch()  # Which waits for one that is under way.
    if not (READY.exists() and ollama()):
        raise Unavailable("The small model has not been fetched: run `make small-model`.")
    with _ollama_serving() as host:
        yield Server(f"http://{host}/v1")


@contextlib.contextmanager
def _ollama_serving():
    host = f"127.0.0.1:{free_port()}"

    def answers():
        if process.poll() is not None:
            raise Unavailable(f"Ollama ended at once: see {log.name}.")
        with contextlib.suppress(httpx2.TransportError):
            return httpx2.get(f"http://{host}", trust_env=False).is_success

    with (
        (FOLDER / "ollama.log").open("a") as log,
        subprocess.Popen([ollama(), "serve"], env=_variables(host), stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(answers, what="Ollama")
            yield host
        finally:
            process.terminate()


def _variables(host):
    # A home of its own keeps it away from the models and the key of an Ollama that is in use.
    own = {"HOME": str(FOLDER), "OLLAMA_MODELS": str(FOLDER / "models"), "OLLAMA_HOST": host}
    # On a CPU, flash attention makes a long prompt slower to read.
    return os.environ | own | {"OLLAMA_NO_CLOUD": "1", "OLLAMA_KEEP_ALIVE": "1h", "OLLAMA_FLASH_ATTENTION": "0"}


def _run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if result.returncode:
        raise Unavailable(f"{command[0]} failed: {result.stderr.strip()[-500:]}")


def _write_as_llama(folder):
    """Ollama cannot import this architecture. It is Llama's with four constant factors, which fold into the weights."""
    config = json.loads(download("config.json").read_text())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    weights = {}

    def keep(name, weight, factor=1):
        weights[name] = (weight.astype(numpy.float32) * factor).astype(numpy.float16)

    for name, weight in load_file(download("model.safetensors")).items():
        if "embed_tokens" in name:
            keep(name, weight, config["embedding_multiplier"])
            keep("lm_head.weight", weight, 1 / config["logits_scaling"])
        elif "q_proj" in name:
            keep(name, weight, config["attention_multiplier"] * head_size**0.5)
        elif "input_linear" in name:
            keep(name.replace("shared_mlp.input_linear", "mlp.gate_proj"), weight[: len(weight) // 2])
            keep(name.replace("shared_mlp.input_linear", "mlp.up_proj"), weight[len(weight) // 2 :])
        elif "o_proj" in name or "output_linear" in name:
            keep(name.replace("shared_mlp.output_linear", "mlp.down_proj"), weight, config["residual_multiplier"])
        else:
            keep(name, weight)
    save_file(weights, folder / "model.safetensors")
    llama = {"architectures": ["LlamaForCausalLM"], "model_type": "llama", "tie_word_embeddings": False}
    (folder / "config.json").write_text(json.dumps(config | llama))
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(download(name), folder)


def chat_template():
    """The model's own, as its repository has it."""
    environment = jinja2.Environment()
    environment.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
    return environment.from_string(download("chat_template.jinja").read_text())


def _modelfile():
    """Ollama's templates are Go's. The system turn comes from the model's own template, filled with placeholders."""
    template, system = chat_template(), [{"role": "system", "content": "{{ .System }}"}]
    with_tools = template.render(messages=system, tools=[0]).replace("\n0", "{{ range .Tools }}\n{{ json . }}{{ end }}")
    opening = "{{ if .Tools }}" + with_tools + "{{ else }}" + template.render(messages=system) + "{{ end }}"
    parameters = [f"PARAMETER {name} {value}" for name, value in PARAMETERS.items()]
    return "\n".join(["FROM .", *parameters, f'TEMPLATE """{opening}{TURNS}"""'])


def main(command):
    try:
        if not os.environ.get("TEST_MODEL_URL"):
            fetch()
        if command:
            with serving() as server:
                return subprocess.call(command, env=os.environ | server.environment())
    except Unavailable as error:
        return str(error)
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
