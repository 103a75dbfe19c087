"""A mock OpenID provider on loopback. The openssl program makes its keys and signatures."""

import base64
import hmac
import json
import re
import shutil
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from harness.certificates import make_certificate
from harness.process import HOST, unprivileged_directory

AUDIENCE = "headgate"


def encode(data):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def openssl(*arguments, input=None):
    return subprocess.run(["openssl", *arguments], input=input, capture_output=True, check=True).stdout


class RsaKey:
    algorithm = "RS256"

    def __init__(self, path, bits=2048):
        self.path = path
        openssl("genrsa", "-out", path, str(bits))
        modulus = bytes.fromhex(openssl("rsa", "-in", path, "-noout", "-modulus").decode().split("=")[1])
        self.published = {"kid": path.name, "kty": "RSA", "n": encode(modulus), "e": "AQAB"}

    def sign(self, text):
        return openssl("dgst", "-sha256", "-sign", self.path, input=text)


class CurveKey:
    algorithm = "ES256"

    def __init__(self, path):
        self.path = path
        openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", path)
        point = openssl("ec", "-in", path, "-pubout", "-outform", "DER")[-64:]
        self.published = {"kid": path.name, "kty": "EC", "crv": "P-256"}
        self.published |= {"x": encode(point[:32]), "y": encode(point[32:])}

    def sign(self, text):
        encoded = openssl("dgst", "-sha256", "-sign", self.path, input=text)
        numbers = re.findall(
            r"INTEGER +:(\w+)", openssl("asn1parse", "-inform", "DER", input=encoded).decode()
        )
        return b"".join(int(number, 16).to_bytes(32, "big") for number in numbers)


class SharedKey:
    """An HMAC key that anyone can know, since it is made of a published one."""

    algorithm = "HS256"

    def __init__(self, published):
        self.published = published

    def sign(self, text):
        return hmac.digest(json.dumps(self.published).encode(), text, "sha256")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider = self.server.provider
        provider.requests.append(self.path)
        document = provider.documents().get(self.path)
        self.send_response(404 if document is None else 200)
        body = json.dumps(document).encode()
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        """Keeps quiet."""


class OpenIdProvider:
    """Runs for the length of a `with` block. It publishes `keys`, and `overrides` replace its documents."""

    def __enter__(self):
        self.directory = unprivileged_directory("headgate-openid-")
        self.authority = make_certificate(self.directory, "authority", "authority")
        certificate = make_certificate(self.directory, "provider", HOST, self.authority)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        self.server = HTTPServer((HOST, 0), Handler)
        self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.server.provider = self
        self.issuer = f"https://{HOST}:{self.server.server_port}"
        self.rsa = RsaKey(self.directory / "rsa")
        self.curve = CurveKey(self.directory / "curve")
        self.reset()
        self.thread = threading.Thread(target=self.server.serve_forever, args=[0.02])
        self.thread.start()
        return self

    def __exit__(self, *exception):
        self.server.shutdown()
        self.thread.join()
        self.server.server_close()
        shutil.rmtree(self.directory)

    def reset(self):
        self.keys = [self.rsa, self.curve]
        self.overrides = {}
        self.requests = []

    def documents(self):
        return {
            "/.well-known/openid-configuration": {"issuer": self.issuer, "jwks_uri": f"{self.issuer}/keys"},
            "/keys": {"keys": [key.published for key in self.keys]},
        } | self.overrides

    def token(self, user, key=None, header=None, **claims):
        """A claim of None is left out."""
        key = key or self.curve
        header = {"alg": key.algorithm, "kid": key.published["kid"]} | (header or {})
        claims = {"iss": self.issuer, "aud": AUDIENCE, "sub": user, "exp": int(time.time()) + 3600} | claims
        text = f"{encode(header)}.{encode({name: it for name, it in claims.items() if it is not None})}"
        return f"{text}.{encode(key.sign(text.encode()))}"

    def options(self):
        """For CREATE LOGIN PROVIDER openid."""
        return {"issuer": self.issuer, "audience": AUDIENCE, "ca_file": self.authority}
