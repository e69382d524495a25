"""Where a broker gets credentials. Each issuer is a mock, written from its documentation."""
import base64
import datetime
import json
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from support import MODES, Response, as_json, wait_for
from service import ServiceCase, fetch


from harness.servers import hosts
from harness.servers.signatures import is_signed_with

API = "https://api.github.com"
GITHUB = {"credential": "github", "host": "api.github.com"}
SHOP = {"credential": "env:SHOP_TOKEN", "host": "shop.example.test"}
ROLE = "arn:aws:iam::111122223333:role/agent"


def in_seconds(seconds):
    moment = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=seconds)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def form_of(request):
    return dict(urllib.parse.parse_qsl(request.body.decode()))


def unpack(part):
    return base64.urlsafe_b64decode(part + "==")


class Stored(ServiceCase):
    def setUp(self):
        super().setUp()
        self.api = self.serve("api.github.com")

    def test_a_file_is_read_again_when_it_changes(self):
        file = self.write("token", "{{github}}\n")
        lease = self.start_service(
            grants=[GITHUB], sources=[{"variable": "GITHUB_TOKEN", "file": str(file)}]).lease("one")
        self.assertEqual(self.statuses(lease, fetch(API)), [200])
        self.write("new", "\ufeff{{github.2}}\r\n").rename(file)
        wait_for(lambda: self.statuses(lease, fetch(API))
                 and self.tokens_at(self.api)[-1] == self.fake("github.2"), "the new token")
        self.assertEqual(self.tokens_at(self.api)[0], self.fake("github"))

    def test_a_command_runs_once_for_all_leases(self):
        file = self.write("token", "{{github}}\n")
        broker = self.start_service(grants=[GITHUB], sources=[{
            "variable": "GITHUB_TOKEN",
            "command": ["sh", "-c", f"echo >>{self.home}/runs; cat {file}"]}])
        for name in ["one", "two"]:
            self.assertEqual(self.statuses(broker.lease(name), fetch(API) * 2), [200, 200])
        self.assertEqual(self.tokens_at(self.api), [self.fake("github")] * 4)
        self.assertEqual((self.home / "runs").read_text(), "\n")

    def test_a_command_may_be_slower_than_its_refresh(self):
        file = self.write("token", "{{github}}\n")
        broker = self.start_service(grants=[GITHUB], sources=[{
            "variable": "GITHUB_TOKEN", "refresh": 1,
            "command": ["sh", "-c", f"echo >>{self.home}/runs; sleep 1.2; cat {file}"]}])
        lease, statuses = broker.lease("one"), set()
        wait_for(lambda: statuses.update(self.statuses(lease, fetch(API)))
                 or len((self.home / "runs").read_text()) > 2, "two more runs")
        self.assertEqual(statuses, {200})

    def test_run_has_the_same_sources(self):
        self.env["VAULT_COPY"] = self.fake("github")
        options = self.rules(grants=[GITHUB], sources=[{
            "variable": "GITHUB_TOKEN", "command": ["printenv", "VAULT_COPY"]}])
        for mode in MODES:
            with self.subTest(mode):
                result = self.broker("env; " + fetch(API), *options, mode=mode)
                self.assertRegex(result.stdout, r"(?m)^GITHUB_TOKEN=ghp_\w{36}$")
                self.assert_no_secret(result.stdout + result.stderr)
                self.assertEqual(self.tokens_at(self.api).pop(), self.fake("github"))
                self.api.requests.clear()

    def test_a_source_that_cannot_be_read_stops_the_start(self):
        for source, message in [({"file": "/nowhere/token"}, "/nowhere/token"),
                                ({"env": "UNSET"}, "UNSET"), ({"command": ["false"]}, "false")]:
            options = self.rules(grants=[GITHUB], sources=[{"variable": "GITHUB_TOKEN", **source}])
            result = self.credtrace("broker", "--listen", "127.0.0.1:3128", "--state-dir",
                                    self.out / "state", "--runtime-dir", self.out / "run", *options,
                                    status=125)
            self.assertRegex(result.stderr, f"GITHUB_TOKEN.*{message}")


class GitHubApp(ServiceCase):
    def setUp(self):
        super().setUp()
        self.key = rsa.generate_private_key(65537, 2048)
        pem = self.key.private_bytes(serialization.Encoding.PEM,
                                     serialization.PrivateFormat.TraditionalOpenSSL,
                                     serialization.NoEncryption())
        self.source = {"variable": "GITHUB_TOKEN", "github_app": {
            "app_id": 7, "installation_id": 42,
            "private_key": {"file": str(self.write("app.pem", pem))}}}
        self.minted = []
        self.api = self.serve("api.github.com", self.answer)

    def answer(self, request):
        if request.path != "/app/installations/42/access_tokens":
            return Response(body=request.headers["authorization"].encode())
        signed, _, signature = request.headers["authorization"].split()[1].rpartition(".")
        self.key.public_key().verify(unpack(signature), signed.encode(), padding.PKCS1v15(),
                                     hashes.SHA256())
        claims = json.loads(unpack(signed.split(".")[1]))
        now = time.time()
        assert claims["iss"] == 7 and claims["iat"] < now < claims["exp"] < now + 600
        token = "ghs" + self.fake(f"github.{len(self.minted) + 1}")[3:]
        self.minted.append((json.loads(request.body), token))
        return Response(201, json.dumps({"token": token, "expires_at": in_seconds(3600)}).encode())

    def test_each_lease_has_a_token_for_its_repositories(self):
        broker = self.start_service(sources=[self.source], grants=[
            GITHUB | {"name": name, "repositories": [f"acme/{name}"], "push": name == "app"}
            for name in ["app", "docs"]])
        for name in ["app", "docs"]:
            lease = broker.lease(name, "--grant", name)
            echoed = self.inside(lease, f'curl -sSf -H "Authorization: Bearer $GITHUB_TOKEN" '
                                        f'{API}/repos/acme/{name} {API}/repos/acme/{name}').stdout
            self.assertEqual(echoed, f"Bearer {lease['GITHUB_TOKEN']}" * 2)
            self.assertEqual(self.tokens_at(self.api)[-2:], [self.minted[-1][1]] * 2)
        self.assertEqual([asked for asked, _ in self.minted], [
            {"repositories": ["app"]},
            {"repositories": ["docs"], "permissions": {"contents": "read", "metadata": "read"}}])

    def test_graphql_is_allowed_with_a_minted_token(self):
        self.broker(fetch(f"{API}/graphql", more="--json {}"), *self.rules(
            sources=[self.source], grants=[GITHUB | {"repositories": ["acme/app"]}]))
        self.assertEqual(self.api.requests[-1].path, "/graphql")
        self.assertIn(self.minted[0][1], self.api.requests[-1].headers["authorization"])


class Sts(ServiceCase):
    def setUp(self):
        super().setUp()
        self.role = self.fakes["role"]
        self.sts = self.serve("sts.us-east-1.amazonaws.com", lambda _: Response(body=f"""
            <AssumeRoleResponse><AssumeRoleResult><Credentials>
              <SessionToken>{self.fake("role_session")}</SessionToken>
              <SecretAccessKey>{self.role.value}</SecretAccessKey>
              <Expiration>{in_seconds(900)}</Expiration>
              <AccessKeyId>{self.role.public}</AccessKeyId>
            </Credentials></AssumeRoleResult></AssumeRoleResponse>""".encode()))
        self.bucket = self.serve("bucket.s3.us-east-1.amazonaws.com")

    def read_bucket(self, **settings):
        lease = self.start_service(
            sources=[{"variable": "AWS_SECRET_ACCESS_KEY", "aws_sts": {"role": ROLE, **settings}}],
            grants=[{"credential": "env:AWS_SECRET_ACCESS_KEY",
                     "host": "bucket.s3.us-east-1.amazonaws.com"}]).lease("job-1")
        self.inside(lease, "aws --region us-east-1 s3api get-object --bucket bucket --key a ~/a")
        [request], [asked] = self.bucket.requests, self.sts.requests
        self.assertTrue(is_signed_with(request, self.role))
        self.assertEqual(request.headers["x-amz-security-token"], self.fake("role_session"))
        return asked

    def test_the_brokers_key_assumes_the_role(self):
        key = self.fakes["aws"]
        self.env |= {"AWS_ACCESS_KEY_ID": key.public, "AWS_SECRET_ACCESS_KEY": key.value}
        asked = self.read_bucket(duration=900, external_id="acme")
        self.assertTrue(is_signed_with(asked, key))
        self.assertEqual(form_of(asked), {
            "Action": "AssumeRole", "Version": "2011-06-15", "RoleArn": ROLE, "ExternalId": "acme",
            "RoleSessionName": "credtrace-job-1", "DurationSeconds": "900"})

    def test_a_web_identity_assumes_the_role(self):
        asked = self.read_bucket(web_identity_token={"file": str(self.write("jwt", "{{ci_jwt}}"))})
        self.assertEqual((form_of(asked)["Action"], form_of(asked)["WebIdentityToken"]),
                         ("AssumeRoleWithWebIdentity", self.fake("ci_jwt")))


class OAuth(ServiceCase):
    def setUp(self):
        super().setUp()
        self.env["CLIENT_SECRET"] = self.fake("password")
        self.lifetime, self.is_down, self.expiries, self.late = 3600, False, {}, []
        self.issuer = self.serve("login.example.test", self.issue)
        self.shop = self.serve("shop.example.test", self.check, protocols=["http/1.1"])
        self.service = self.start_service(grants=[SHOP], sources=[{
            "variable": "SHOP_TOKEN",
            "oauth": {"url": "https://login.example.test/token", "client_id": "agents",
                      "client_secret": {"env": "CLIENT_SECRET"}, "scope": "orders read"}}])
        self.lease = self.service.lease("one", source=hosts.GATEWAY)

    def issue(self, _):
        if self.is_down:
            return Response(401, b'{"error": "invalid_client"}')
        time.sleep(0.2)  # so that requests pile up
        token = self.fake(f"opaque.{len(self.expiries) + 1}")
        self.expiries[token] = time.monotonic() + self.lifetime
        return as_json({"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime})

    def check(self, request):
        token = request.headers["authorization"].removeprefix("Bearer ")
        return Response(200 if self.expiries.get(token, 0) > time.monotonic() else 401)

    def status(self, _=None):
        client = self.client(self.lease, "shop.example.test")
        client.login = {"Authorization": f"Bearer {self.lease['SHOP_TOKEN']}"}
        return client.status()

    def test_one_token_serves_all_waiting_requests(self):
        self.assertNotIn("CLIENT_SECRET", self.lease)
        with ThreadPoolExecutor(12) as pool:
            self.assertEqual(list(pool.map(self.status, range(12))), [200] * 12)
        [asked] = self.issuer.requests
        self.assertEqual(form_of(asked),
                         {"grant_type": "client_credentials", "scope": "orders read"})
        self.assertEqual(base64.b64decode(asked.headers["authorization"].split()[1]).decode(),
                         f"agents:{self.fake('password')}")

    def test_a_token_is_renewed_before_it_expires(self):
        self.lifetime = 4
        statuses = set()
        wait_for(lambda: statuses.add(self.status()) or len(set(self.tokens_at(self.shop))) > 2,
                 "two renewals")
        self.assertEqual(statuses, {200})

    def test_it_backs_off_from_an_issuer_that_fails(self):
        self.is_down = True
        self.assertEqual([self.status() for _ in range(30)], [503] * 30)
        self.assertLess(len(self.issuer.requests), 10)
        self.assertEqual(self.shop.requests, [])
        wait_for(lambda: "invalid_client" in self.service.log.read_text(), "the issuer's reason")
        self.is_down = False
        wait_for(lambda: self.status() == 200, "the issuer to be asked again")
