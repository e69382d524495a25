"""Mock model APIs, and the sign-in services that go with them."""

import functools
from collections.abc import Callable

from harness.servers.ledger import Ledger
from harness.servers.sites import as_json
from harness.servers.web import Request, Response

from . import anthropic, gemini, openai
from .script import Model

Site = Callable[[Ledger, Request], Response]

# The agents fall back on what they were shipped with.
NO_NEWS = ["downloads.claude.ai", "models.opencode.ai", "raw.githubusercontent.com"]


def renew_claude_login(ledger: Ledger, _: Request) -> Response:
    return as_json({"token_type": "Bearer", "expires_in": 28800,
                    "access_token": ledger.fakes["anthropic_access.2"].value,
                    "refresh_token": ledger.fakes["anthropic_refresh.2"].value,
                    "scope": "user:inference user:profile"})


def renew_chatgpt_login(ledger: Ledger, _: Request) -> Response:
    return as_json({"token_type": "Bearer", "expires_in": 864000,
                    "id_token": ledger.fakes["openai_access.3"].value,
                    "access_token": ledger.fakes["openai_access.2"].value,
                    "refresh_token": ledger.fakes["openai_refresh.2"].value})


def sites(model: Model) -> dict[str, Site]:
    apis = {"api.anthropic.com": anthropic, "api.openai.com": openai, "chatgpt.com": openai,
            "generativelanguage.googleapis.com": gemini, "cloudcode-pa.googleapis.com": gemini}
    return {name: functools.partial(api.serve, model) for name, api in apis.items()} | {
        "platform.claude.com": renew_claude_login, "auth.openai.com": renew_chatgpt_login,
    } | dict.fromkeys(NO_NEWS, lambda *_: Response(404))
