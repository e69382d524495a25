"""Server-sent events."""

import json
from collections.abc import Iterable

from harness.servers.web import Response

from .script import Json


def event_stream(events: Iterable[Json]) -> Response:
    """An event that has a type is named after it."""
    text = "".join((f"event: {event['type']}\n" if "type" in event else "")
                   + f"data: {json.dumps(event)}\n\n" for event in events)
    return Response(body=text.encode(), headers={"content-type": "text/event-stream"})
