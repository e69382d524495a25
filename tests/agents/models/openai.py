"""OpenAI's Responses API, over HTTP and over a WebSocket, as Codex and opencode use it."""

import json
import secrets
import time
from collections.abc import Iterator

from harness.fakes import CHATGPT_ACCOUNT, random_text
from harness.servers.ledger import Ledger
from harness.servers.sites import as_json
from harness.servers.web import Request, Response

from . import toolsets
from .script import Json, Model, signature
from .stream import event_stream

ACCOUNT = {"id": CHATGPT_ACCOUNT, "structure": "personal", "plan_type": "plus",
           "workspace_backend_origin": "NO_CONSTRAINT", "account_routing_override": "NO_CONSTRAINT"}
USAGE = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 0}, "output_tokens": 50,
         "output_tokens_details": {"reasoning_tokens": 20}, "total_tokens": 1050}


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(25)}"


def tool_names(tools: list[Json]) -> set[str]:
    """Tools may be grouped in namespaces."""
    return {name for tool in tools
            for name in (tool_names(tool["tools"]) if "tools" in tool else [tool.get("name", "")])}


def output(model: Model, inputs: list[Json], tools: set[str]) -> list[Json]:
    results = {item["call_id"]: json.dumps(item["output"]) for item in inputs if "output" in item}
    call_id = "call_" + random_text(24)
    turn = model.answer(json.dumps(inputs), results, toolsets.shells(tools), call_id)
    if not turn.step:
        return [{"type": "message", "id": new_id("msg"), "role": "assistant", "status": "completed",
                 "content": [{"type": "output_text", "text": turn.text, "annotations": []}]}]
    name, arguments = toolsets.call(turn.step, tools)
    call = ({"type": "custom_tool_call", "id": new_id("ctc"), "input": arguments}
            if isinstance(arguments, str) else
            {"type": "function_call", "id": new_id("fc"), "arguments": json.dumps(arguments)})
    encrypted = "gAAAAAB" + signature(900).replace("+", "-").replace("/", "_")
    return [{"type": "reasoning", "id": new_id("rs"), "summary": [],
             "encrypted_content": encrypted},
            call | {"call_id": call_id, "name": name, "status": "completed"}]


def events(query: Json, items: list[Json]) -> Iterator[Json]:
    response = {"id": new_id("resp"), "object": "response", "created_at": int(time.time()),
                "model": query["model"]}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    for index, item in enumerate(items):
        empty = {"content": []} if "content" in item else {}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        for part in item.get("content", []):
            yield {"type": "response.output_text.delta", "output_index": index, "content_index": 0,
                   "item_id": item["id"], "delta": part["text"]}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed",
           "response": response | {"status": "completed", "output": items, "usage": USAGE}}


class Conversation:
    """On a WebSocket, a request has only what is new since the last response."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.tools: set[str] = set()

    def respond(self, text: bytes) -> Iterator[Json]:
        query = json.loads(text)
        if not query.get("previous_response_id"):
            self.tools = set()
        for holder in [query, *query["input"]]:
            self.tools |= tool_names(holder.get("tools", []))
        if query.get("generate") is False:  # only warms the connection up
            return events(query, [])
        asks_for_title = "format" in query.get("text", {})
        return events(query, output(self.model, query["input"],
                                    set() if asks_for_title else self.tools))


def serve(model: Model, ledger: Ledger, request: Request) -> Response:
    if request.path.endswith("/accounts/check"):
        return as_json({"accounts": [ACCOUNT], "default_account_id": CHATGPT_ACCOUNT})
    if not request.path.endswith("/responses"):
        return Response(404)
    conversation = Conversation(model)
    if not request.wants_websocket:
        return event_stream(conversation.respond(request.content))

    def on_message(message: bytes) -> list[str]:
        return [json.dumps(event) for event in conversation.respond(message)]

    return Response(on_message=on_message)
