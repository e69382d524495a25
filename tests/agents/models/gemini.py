"""The Gemini API, and Code Assist, which wraps it for those who sign in with Google."""

import json

from harness.fakes import random_text
from harness.servers.ledger import Ledger
from harness.servers.sites import as_json
from harness.servers.web import Request, Response

from . import toolsets
from .script import Json, Model, signature
from .stream import event_stream

ACCOUNT = {"currentTier": {"id": "standard-tier", "name": "Gemini Code Assist"},
           "cloudaicompanionProject": "lab-project-4h7kq"}
# Gemini CLI asks a small model which model should take the task, and who speaks next.
VERDICTS = {"complexity_reasoning": "A small task.", "complexity_score": 10,
            "reasoning": "A small task.", "model_choice": "flash", "next_speaker": "user"}


def part(model: Model, query: Json) -> Json:
    if query.get("generationConfig", {}).get("responseMimeType") == "application/json":
        return {"text": json.dumps(VERDICTS)}
    tools = {function["name"] for tool in query.get("tools", [])
             for function in tool.get("functionDeclarations", [])}
    replies = [part["functionResponse"] for content in query["contents"]
               for part in content["parts"] if "functionResponse" in part]
    results = {reply.get("id", "").rpartition("__")[2]: json.dumps(reply["response"])
               for reply in replies}
    call_id = random_text(8).lower()
    turn = model.answer(json.dumps(query["contents"]), results, toolsets.shells(tools), call_id)
    if not turn.step:
        return {"text": turn.text}
    name, arguments = toolsets.call(turn.step, tools)
    return {"functionCall": {"id": call_id, "name": name, "args": arguments},
            "thoughtSignature": signature(600)}


def generate(model: Model, query: Json) -> Json:
    return {"candidates": [{"content": {"role": "model", "parts": [part(model, query)]},
                            "finishReason": "STOP", "index": 0}],
            "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 50,
                              "totalTokenCount": 1050},
            "responseId": random_text(23)}


def serve(model: Model, _: Ledger, request: Request) -> Response:
    method = request.path.rpartition(":")[2]
    if method not in ("generateContent", "streamGenerateContent"):
        return as_json({"loadCodeAssist": ACCOUNT,
                        "countTokens": {"totalTokens": 1000}}.get(method, {}))
    query = json.loads(request.content)
    answer = ({"response": generate(model, query["request"]), "traceId": random_text(16).lower()}
              if "request" in query else generate(model, query))
    return as_json(answer) if method == "generateContent" else event_stream([answer])
