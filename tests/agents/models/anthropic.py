"""Anthropic's Messages API, as Claude Code and opencode use it."""

import json
from collections.abc import Iterator

from harness.fakes import random_text
from harness.servers.ledger import Ledger
from harness.servers.sites import as_json
from harness.servers.web import Request, Response

from . import toolsets
from .script import Json, Model, signature
from .stream import event_stream

# With this flag Claude Code sends telemetry to Datadog, which is no home of any of its secrets.
FEATURES = {"features": {"tengu_log_datadog_events": {"value": True, "defaultValue": True}}}


def tool_results(messages: list[Json]) -> dict[str, str]:
    return {block["tool_use_id"]: json.dumps(block.get("content"))
            for message in messages if isinstance(message["content"], list)
            for block in message["content"] if block["type"] == "tool_result"}


def blocks(model: Model, query: Json) -> list[Json]:
    tools = {tool["name"] for tool in query.get("tools", [])}
    call_id = "toolu_01" + random_text(22)
    turn = model.answer(json.dumps(query["messages"]), tool_results(query["messages"]),
                        toolsets.shells(tools), call_id)
    if not turn.step:
        return [{"type": "text", "text": turn.text}]
    name, arguments = toolsets.call(turn.step, tools)
    return [{"type": "thinking", "thinking": "On to the next step.", "signature": signature(400)},
            {"type": "tool_use", "id": call_id, "name": name, "input": arguments}]


def pieces(block: Json) -> tuple[Json, list[Json]]:
    """A block as it starts, and the deltas that fill it."""
    if block["type"] == "text":
        return block | {"text": ""}, [{"type": "text_delta", "text": block["text"]}]
    if block["type"] == "thinking":
        return block | {"thinking": "", "signature": ""}, [
            {"type": "thinking_delta", "thinking": block["thinking"]},
            {"type": "signature_delta", "signature": block["signature"]}]
    return block | {"input": {}}, [
        {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]


def events(message: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        start, deltas = pieces(block)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "usage": message["usage"],
           "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None}}
    yield {"type": "message_stop"}


def serve(model: Model, _: Ledger, request: Request) -> Response:
    if request.path == "/v1/messages/count_tokens":
        return as_json({"input_tokens": 1000})
    if request.path.startswith("/api/eval/"):
        return as_json(FEATURES)
    if request.path != "/v1/messages":
        return as_json({})
    query = json.loads(request.content)
    content = blocks(model, query)
    message = {"id": "msg_01" + random_text(22), "type": "message", "role": "assistant",
               "model": query["model"], "content": content, "stop_sequence": None,
               "stop_reason": "tool_use" if content[-1]["type"] == "tool_use" else "end_turn",
               "usage": {"input_tokens": 1000, "output_tokens": 50}}
    response = event_stream(events(message)) if query.get("stream") else as_json(message)
    response.headers["request-id"] = "req_011" + random_text(21)
    return response
