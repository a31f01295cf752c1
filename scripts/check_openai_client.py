#!/usr/bin/env python3
"""Check a jiyi binary's /v1/embeddings with the official OpenAI client: check_openai_client.py BINARY."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import openai

MODEL = Path(__file__).resolve().parent.parent / "crates/embed/tests/fixtures/tiny-safetensors"
TOKEN = "openai-check"


def check(client: openai.OpenAI) -> None:
    cases = json.loads((MODEL.parent / "tiny.json").read_text(encoding="utf-8"))["cases"]
    texts = [case["text"] for case in cases]
    # Left to itself, the client asks for base64.
    default = client.embeddings.create(model="any", input=texts)
    floats = client.embeddings.create(model="any", input=texts, encoding_format="float")
    for reply in (default, floats):
        assert reply.usage.total_tokens > 0
        for case, row in zip(cases, reply.data, strict=True):
            assert sum(a * b for a, b in zip(case["vector"], row.embedding, strict=True)) > 0.995
    try:
        client.embeddings.create(model="any", input=" ")
    except openai.BadRequestError as error:
        assert error.code == "invalid_request"
    else:
        raise AssertionError("blank input was accepted")


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as data:
        env = {**os.environ, "JIYI_DATA": data, "JIYI_TOKEN": TOKEN}
        command = [binary, "serve", "--port", "0", "--model", str(MODEL)]
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as service:
            try:
                assert service.stderr is not None
                next(line for line in service.stderr if "listening" in line)
                address = json.loads(Path(data, "service.json").read_text())["address"]
                # The retries cover the moment that the model takes to load.
                check(openai.OpenAI(base_url=f"http://{address}/v1", api_key=TOKEN, max_retries=5))
            finally:
                service.terminate()
    print("the OpenAI client works")


if __name__ == "__main__":
    main(sys.argv[1])
