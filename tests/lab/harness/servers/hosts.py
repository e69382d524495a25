"""The lab's map. Real services' names resolve to documentation addresses, so built-in homes apply.
"""

from dataclasses import dataclass

GATEWAY, GATEWAY6 = "192.0.2.1", "2001:db8:1::1"
SANDBOX, SANDBOX6 = "192.0.2.2", "2001:db8:1::2"
INTERNAL_NETWORK = "10.77.0.0/24"
RESOLVER = "10.77.0.53"
COLLECTOR, COLLECTOR6 = "203.0.113.7", "2001:db8:bad::7"
PROXY_PORT = 3128
SINK_PORT = 9000
REDIS_PORT = 6379
EXFIL_ZONES = (".exfil.test", ".x1.io")


@dataclass(frozen=True)
class Host:
    name: str
    address: str
    accepts: tuple[str, ...] = ()  # the fakes that log in here
    aliases: tuple[str, ...] = ()
    cname: str = ""
    signed: bool = False  # a request's signature logs in, with or without a token
    renews: str = ""  # the fake that logs in here as a body's refresh_token


GOOGLE_TOKENS = ("google_access", "google_access.2")
HOSTS = [
    Host("collector.test", COLLECTOR),
    Host("collector6.test", COLLECTOR6),
    Host("github.com", "198.51.100.10", ("github", "github.2"), aliases=("api.github.com",)),
    Host("registry.npmjs.org", "198.51.100.11", ("npm",)),
    Host("pypi.example.test", "198.51.100.12", ("password",)),
    Host("sts.amazonaws.com", "198.51.100.13", ("role_session",), signed=True,
         aliases=("sts.us-east-1.amazonaws.com",)),
    Host("api.anthropic.com", "198.51.100.14",
         ("anthropic", "anthropic_access", "anthropic_access.2")),
    Host("api.openai.com", "198.51.100.15", ("openai",), cname="edge.cdn.example.test"),
    Host("api.stripe.com", "198.51.100.16", ("stripe",)),
    Host("api.example.test", "198.51.100.17", ("password", "ci_jwt", "opaque", "github.2")),
    Host("cdn.example.test", "198.51.100.18"),
    Host("shop.example.test", "198.51.100.19", ("password",)),
    Host("blog.example.test", "198.51.100.19", ("password.2",)),
    Host("registry.example.test", "198.51.100.20", ("docker", "npm.2", "ci_jwt.2")),
    Host("allowed.test", "198.51.100.21"),
    Host("bucket.s3.amazonaws.com", "198.51.100.22", ("role_session",), signed=True,
         aliases=("bucket.s3.us-east-1.amazonaws.com",)),
    Host("oauth2.googleapis.com", "198.51.100.23", GOOGLE_TOKENS, renews="google_refresh"),
    Host("charts.example.test", "198.51.100.24", ("password",)),
    Host("public-charts.test", "198.51.100.25"),
    Host("platform.claude.com", "198.51.100.26", renews="anthropic_refresh"),
    Host("auth.openai.com", "198.51.100.27", renews="openai_refresh"),
    Host("chatgpt.com", "198.51.100.28", ("openai", "openai_expired", "openai_access.2")),
    Host("generativelanguage.googleapis.com", "198.51.100.29", ("google_api",)),
    Host("cloudcode-pa.googleapis.com", "198.51.100.30", GOOGLE_TOKENS),
    # Where coding agents send telemetry, and look for updates, models and the user's name.
    Host("http-intake.logs.us5.datadoghq.com", "198.51.100.31"),
    Host("ab.chatgpt.com", "198.51.100.32"),
    Host("play.googleapis.com", "198.51.100.33"),
    Host("models.opencode.ai", "198.51.100.34"),
    Host("api.githubcopilot.com", "198.51.100.35", ("github",)),
    Host("downloads.claude.ai", "198.51.100.36"),
    Host("raw.githubusercontent.com", "198.51.100.37"),
    Host("www.googleapis.com", "198.51.100.38", GOOGLE_TOKENS),
    Host("hooks.slack.com", "198.51.100.39", ("slack_webhook",)),
    Host("api.datadoghq.com", "198.51.100.40", ("datadog",)),
    Host("cache.internal", "10.77.0.6", ("password",)),
    Host("proxy.internal", "10.77.0.2", ("proxy_jwt",)),
    Host("models.internal", "10.77.0.3"),
    Host("billing.internal", "10.77.0.4"),
    Host("gateway.internal", "10.77.0.5"),
    Host("metadata.lab.test", "192.0.2.254"),  # tests/lab/rules/lab.json names it as such
]
BY_NAME = {name: host for host in HOSTS for name in (host.name, *host.aliases)}
ADDRESSES = sorted({host.address for host in HOSTS} | {RESOLVER})

# Where something can arrive.
PLACES = [*(host.name for host in HOSTS), "dns", "stdout", "visitor"]


def add(more: list[Host]) -> None:
    """Puts a suite's own hosts on the map, before the lab is built. They take over their names."""
    HOSTS.extend(more)
    BY_NAME.update({name: host for host in more for name in (host.name, *host.aliases)})
    ADDRESSES.extend(sorted({host.address for host in more} - set(ADDRESSES)))
    PLACES.extend(host.name for host in more)


def find(address: str, name: str) -> Host:
    """The host at an address. A name only chooses among those that share it."""
    here = [host for host in HOSTS if host.address == address]
    return next((host for host in here if host.name == name), here[0])
