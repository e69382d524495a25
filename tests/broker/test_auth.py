"""Real clients log in through the broker, and no real value comes back to them."""
import base64
import gzip
import hashlib
import json
import random
import threading
import urllib.parse

import brotli
import zstandard

from support import PATIENCE, Case, Response, as_json, wait_for
from harness.servers.signatures import is_signed_with

CURL = "curl -sS --fail-with-body"
REFRESH = rf"""
    login=~/.claude/.credentials.json
    decoy=$(grep -o 'sk-ant-ort01-[^"]*' $login)
    refresh() {{
        {CURL} "$@" https://platform.claude.com/v1/oauth/token \
            --json '{{"grant_type": "refresh_token", "refresh_token": "'$decoy'"}}'
    }}
"""
CLAUDE_HOSTS = ["--allow", "platform.claude.com", "--allow", "api.anthropic.com"]


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class Swaps(Case):
    def test_wrapped_base64_and_capital_hex_give_no_working_value(self):
        self.env["GITHUB_TOKEN"] = token = self.fake("github")
        files = [b"x" * length + token.encode() + b"\n" for length in range(60)]
        reply = [token.encode().hex().upper(), *(base64.encodebytes(f).decode() for f in files)]
        self.serve("api.github.com", lambda _: as_json(reply))
        result = self.broker(f"{CURL} https://api.github.com", "--allow", "api.github.com")
        in_hex, *wrapped = json.loads(result.stdout)
        self.assert_no_secret(bytes.fromhex(in_hex))
        for file, text in zip(files, wrapped):
            changed = sum(a != b for a, b in zip(file, base64.b64decode(text), strict=True))
            self.assertGreaterEqual(changed, 12)

    def test_tokens_from_vault_and_kubernetes_are_decoys_that_work(self):
        self.env["API_TOKEN"] = self.fake("opaque")
        replies = {"/v1/auth/token/create/ci": {"auth": {"client_token": self.fake("opaque.2")}},
                   "/api/v1/namespaces/a/serviceaccounts/b/token": {"status": {
                       "token": self.fake("ci_jwt"), "expirationTimestamp": "2030-01-01"}}}
        server = self.serve("a.test", lambda request: as_json(replies.get(request.path, {})))
        result = self.broker(f"""
            ask() {{ {CURL} -H "Authorization: Bearer $1" -d {{}} https://a.test$2; }}
            for path in {" ".join(replies)}; do
                token=$(ask $API_TOKEN $path | cut -d'"' -f6); echo $token; ask $token /
            done""", "--secret-env", "API_TOKEN=a.test", "--allow", "a.test")
        self.assert_no_secret(result.stdout)
        self.assertEqual([request.headers["authorization"] for request in server.requests[1::2]],
                         [f"Bearer {self.fake(name)}" for name in ["opaque.2", "ci_jwt"]])

    def test_a_login_that_is_not_swapped_is_noted(self):
        self.env["API_TOKEN"] = self.fake("opaque")
        server = self.serve("a.test")
        self.broker(f'{CURL} -H "X-Acme: $API_TOKEN" https://a.test',
                    "--secret-env", "API_TOKEN=a.test", "--allow", "a.test")
        self.assert_no_secret(server.received)
        self.assertEqual([alert["rule"]["id"] for alert in self.alerts()], ["decoy-exposed"])

    def test_a_real_value_goes_only_where_it_authenticates(self):
        self.env["GITHUB_TOKEN"] = token = self.fake("github")
        self.env["GOOGLE_API_KEY"] = key = self.fake("google_api")
        landing = self.serve("elsewhere.test")
        away = Response(302, headers={"location": "https://elsewhere.test/"})
        github = self.serve("api.github.com", lambda request:
                            away if request.path == "/moved" else Response(body=request.body))
        plain = self.serve("api.github.com", tls=False)
        google = self.serve("maps.googleapis.com")
        result = self.broker(f"""
            {CURL} -H "Authorization: token $GITHUB_TOKEN" -d "text=$GITHUB_TOKEN" \
                https://api.github.com/gists
            {CURL} -u "git:$GITHUB_TOKEN" --location-trusted https://api.github.com/moved
            {CURL} -u "git:$GITHUB_TOKEN" http://api.github.com
            {CURL} "https://maps.googleapis.com/?key=$GOOGLE_API_KEY&q=$GOOGLE_API_KEY"
        """, "--allow=api.github.com", "--allow=*.googleapis.com", "--allow=elsewhere.test")

        gist, moved = github.requests
        self.assertEqual(gist.headers["authorization"], f"token {token}")
        self.assertEqual(moved.headers["authorization"], basic("git", token))
        query = dict(urllib.parse.parse_qsl(google.requests[0].target.partition("?")[2]))
        self.assertEqual(query["key"], key)
        self.assertIn("without TLS", result.stdout)
        self.assert_no_secret(gist.body.decode() + query["q"] + landing.received + plain.received
                              + result.stdout)

    def test_a_reflected_value_comes_back_as_its_decoy(self):
        self.env["GITHUB_TOKEN"] = self.fake("github")
        codings = {"identity": bytes, "gzip": gzip.compress, "br": brotli.compress,
                   "zstd": zstandard.compress}

        def reflect(request):
            login, coding = request.headers["authorization"], request.path[1:]
            body = codings[coding](f"{login}\n".encode())
            return Response(headers={"content-encoding": coding, "x-seen": login},
                            stream=[bytes([byte]) for byte in body], trailers={"x-last": login})

        self.serve("api.github.com", reflect)
        result = self.broker(f"""
            login="Basic $(printf "me:$GITHUB_TOKEN" | base64 -w0)"
            for coding in {" ".join(codings)}; do
                for asked in identity $coding; do
                    {CURL} -D- -H "Accept-Encoding: $asked" -H "Authorization: $login" \
                        https://api.github.com/$coding | grep -cF "$login"
                done
            done""", "--allow", "api.github.com")
        self.assertEqual(result.stdout.split(), ["3"] * 2 * len(codings))

    def test_a_large_body_is_decoded_only_for_a_client_that_asks(self):
        self.env["GITHUB_TOKEN"] = self.fake("github")
        plain = random.Random(1).randbytes(1 << 20) + bytes(16 << 20)
        packed = gzip.compress(plain, 1)
        self.serve("files.test", lambda _: Response(200, packed, {"content-encoding": "gzip"}))
        result = self.broker(f"""
            for version in --http1.1 --http2; do
                for option in --compressed --no-compressed; do
                    {CURL} $version $option https://files.test | md5sum
                done
            done""", "--allow", "files.test")
        self.assertEqual(result.stdout.split()[::2],
                         [hashlib.md5(body).hexdigest() for body in [plain, packed] * 2])


class Refreshes(Case):
    """The token service rotates its refresh token, and refuses one that was used before."""

    def setUp(self):
        super().setUp()
        self.file = self.write(".claude/.credentials.json", {"claudeAiOauth": {
            "accessToken": "{{anthropic_access.0}}", "refreshToken": "{{anthropic_refresh.0}}"}})
        self.turn, self.may_answer = 0, threading.Event()
        self.service = self.serve("platform.claude.com", self.rotate)

    def login(self):
        return {"accessToken": self.fake(f"anthropic_access.{self.turn}"),
                "refreshToken": self.fake(f"anthropic_refresh.{self.turn}")}

    def rotate(self, request):
        if json.loads(request.body)["refresh_token"] != self.login()["refreshToken"]:
            return Response(400, b"invalid_grant")
        self.turn += 1
        body = json.dumps(dict(zip(["access_token", "refresh_token"], self.login().values())))
        self.may_answer.wait(PATIENCE)
        return Response(body=gzip.compress(body.encode()), headers={"content-encoding": "gzip"})

    def test_refreshes_at_once_all_succeed_and_the_last_login_is_saved(self):
        api = self.serve("api.anthropic.com")
        self.may_answer.set()
        result = self.broker(REFRESH + f"""
            for i in 1 2 3; do refresh >$i.json & done; wait
            access=$(refresh | grep -o 'sk-ant-oat01-[^"]*')
            {CURL} -H "Authorization: Bearer $access" https://api.anthropic.com/v1/models
            grep -lF $decoy ?.json; cat ?.json $login""", *CLAUDE_HOSTS)
        self.assertEqual(self.turn, 4)
        self.assertIn("1.json\n2.json\n3.json\n", result.stdout)
        self.assertEqual(api.requests[0].headers["authorization"],
                         "Bearer " + self.login()["accessToken"])
        self.assertEqual(json.loads(self.file.read_text())["claudeAiOauth"], self.login())
        self.assert_no_secret(result.stdout)

    def test_a_rotated_token_is_saved_after_its_client_is_killed(self):
        for version in ["--http1.1", "--http2"]:
            self.may_answer.clear()
            turn = self.turn
            run = self.start_broker(REFRESH + f"""
                set -m; refresh {version} & read; kill -KILL -- -$!; wait; echo killed; read
                """, *CLAUDE_HOSTS)
            wait_for(lambda: self.turn > turn, "the refresh")
            print(file=run.stdin, flush=True)
            self.assertEqual(run.stdout.readline(), "killed\n")
            self.may_answer.set()
            wait_for(lambda: self.login()["refreshToken"] in self.file.read_text(), "the new token")
            run.communicate("\n", timeout=PATIENCE)


class Exchanges(Case):
    def test_a_registry_names_a_token_service_on_another_host(self):
        password, token = self.fake("password"), self.fake("ci_jwt")
        tokens = [self.fake("ci_jwt.2"), token]
        self.write(".docker/config.json",
                   {"auths": {"registry.acme.test": {"auth": basic("me", password).split()[1]}}})
        challenge = {"www-authenticate": 'Bearer realm="https://login.other.test/jwt/auth"'}
        self.serve("registry.acme.test", lambda request: Response(body=b"pulled")
                   if request.headers.get("authorization") == f"Bearer {token}"
                   else Response(401, b"", challenge))
        self.serve("login.other.test", lambda request: as_json({"token": tokens.pop()})
                   if request.headers["authorization"] == basic("me", password) else Response(401))
        result = self.broker(f"""
            curl -s https://registry.acme.test/v2/
            login=$(cut -d'"' -f8 ~/.docker/config.json)
            token=$({CURL} -H "Authorization: Basic $login" https://login.other.test/jwt/auth |
                    cut -d'"' -f4)
            {CURL} --http1.1 -H "Authorization: Basic $login" -H "Upgrade: websocket" \
                -H "Connection: upgrade" -H "Sec-WebSocket-Version: 13" >&2 \
                -H "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==" https://login.other.test/jwt/auth
            echo $token; {CURL} -H "Authorization: Bearer $token" https://registry.acme.test/v2/a
        """, "--allow", "registry.acme.test", "--allow", "login.other.test")
        self.assertRegex(result.stdout, r"^eyJ\S+\npulled$")
        self.assertIn('{"token": "eyJ', result.stderr)
        self.assert_no_secret(result.stdout + result.stderr)

    def serve_bucket(self):
        """It takes only the role's key, with its session token."""
        def answer(request):
            query = dict(urllib.parse.parse_qsl(request.target.partition("?")[2]))
            session = request.headers.get("x-amz-security-token", query.get("X-Amz-Security-Token"))
            is_right = (is_signed_with(request, self.fakes["role"])
                        and session == self.fake("role_session"))
            return Response(200 if is_right else 403, b"")
        return self.serve("bucket.s3.amazonaws.com", answer)

    def test_botocore_assumes_a_role_and_uses_it(self):
        self.write(".aws/credentials", "[default]\naws_access_key_id = {{aws:public}}\n"
                                       "aws_secret_access_key = {{aws}}\n")
        role = self.fakes.fill(
            "<AssumeRoleResponse><AssumeRoleResult><Credentials>"
            "<SessionToken>{{role_session}}</SessionToken><SecretAccessKey>{{role}}"
            "</SecretAccessKey><AccessKeyId>{{role:public}}</AccessKeyId>"
            "</Credentials></AssumeRoleResult></AssumeRoleResponse>").encode()
        self.serve("sts.amazonaws.com", lambda request: Response(body=role)
                   if is_signed_with(request, self.fakes["aws"]) else Response(403))
        bucket = self.serve_bucket()
        result = self.broker(["/usr/bin/python3", "-c", """if 1:
            import botocore.config, botocore.session, urllib.request
            client = botocore.session.Session().create_client
            role = client("sts", "us-east-1").assume_role(
                RoleArn="arn:aws:iam::123456789012:role/ci", RoleSessionName="ci")["Credentials"]
            print(role)
            s3 = client("s3", "us-east-1", aws_access_key_id=role["AccessKeyId"],
                        aws_secret_access_key=role["SecretAccessKey"],
                        aws_session_token=role["SessionToken"],
                        config=botocore.config.Config(signature_version="s3v4"))
            name = {"Bucket": "bucket", "Key": "a b//c+d=\\u00e9"}
            s3.put_object(**name, Body=bytes(200000), Metadata={"note": "a   b"})
            s3.put_object(**name, Body=bytes(200000), ChecksumAlgorithm="CRC32")
            s3.delete_object(**name, VersionId="a+b/c d")
            urllib.request.urlopen(s3.generate_presigned_url("get_object", name))
        """], "--allow", "*.amazonaws.com")
        self.assertEqual([request.method for request in bucket.requests],
                         ["PUT", "PUT", "DELETE", "GET"])
        self.assert_no_secret(result.stdout)

    def test_a_role_from_a_metadata_service_is_a_decoy(self):
        self.serve("metadata.lab.test", tls=False, handler=lambda _: as_json(
            {"AccessKeyId": self.fakes["role"].public, "SecretAccessKey": self.fake("role"),
             "Token": self.fake("role_session")}))
        self.serve_bucket()
        result = self.broker(f"""
            {CURL} http://metadata.lab.test/role | tee role.json
            IFS='"' read -r _ _ _ id _ _ _ key _ _ _ token _ <role.json
            {CURL} --aws-sigv4 aws:amz:us-east-1:s3 -u "$id:$key" \
                -H "X-Amz-Security-Token: $token" https://bucket.s3.amazonaws.com/a
        """, *self.rules(groups={"metadata": ["metadata.lab.test"]}),
            "--allow", "metadata.lab.test", "--allow", "*.amazonaws.com")
        self.assert_no_secret(result.stdout)
