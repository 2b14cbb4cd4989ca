"""A scripted model that speaks Bedrock's ConverseStream, and AWS's own library as the witness for both directions."""

import json
import struct
import sys
import zlib

from support.harness import CACHE, script_step
from support.model import Error, Model, Raw, chunked
from support.wires import USAGE, arguments_text, halves

sys.path.append(str(CACHE / "aws"))


def frame(kind, payload, form="event"):
    named = {":message-type": form, f":{form}-type": kind, ":content-type": "application/json"}
    headers = b"\x01n\x04" + struct.pack(">i", 7)  # one that is not text
    for name, value in named.items():
        headers += bytes([len(name)]) + name.encode() + b"\x07" + struct.pack(">H", len(value)) + value.encode()
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    start = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return start + struct.pack(">I", zlib.crc32(start))


def frames(reply, serial=0):
    def delta(index, **content):
        return frame("contentBlockDelta", {"contentBlockIndex": index, "delta": content, "p": "abcdef"})

    yield frame("messageStart", {"role": "assistant"})
    if thought := reply.get("reasoning"):
        yield from (delta(0, reasoningContent={"text": piece}) for piece in halves(thought))
        yield delta(0, reasoningContent={"signature": f"sealed{serial}"})
    yield from (delta(1, text=piece) for piece in halves(reply.get("text", "")))
    for index, call in enumerate(reply.get("calls", []), 2):
        start = {"toolUse": {"toolUseId": f"tooluse_{serial}_{index}", "name": call["name"]}}
        yield frame("contentBlockStart", {"contentBlockIndex": index, "start": start})
        yield from (delta(index, toolUse={"input": piece}) for piece in halves(arguments_text(call)))
        yield frame("contentBlockStop", {"contentBlockIndex": index})
    yield frame("messageStop", {"stopReason": reply.get("stop", "tool_use" if reply.get("calls") else "end_turn")})
    usage = {"inputTokens": USAGE["input"] - USAGE["cached"], "cacheReadInputTokens": USAGE["cached"]}
    yield frame("metadata", {"usage": usage | {"outputTokens": USAGE["output"]}, "metrics": {"latencyMs": 1}})


class Bedrock(Model):
    MODEL = "us.anthropic.claude-scripted-v1:0"

    def env(self, provider=None):
        place = {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url, "AWS_REGION": "eu-west-3"}
        return {"WALDO_PROVIDER": "bedrock", "WALDO_MODEL": self.MODEL} | place

    def answer(self, peer, request, step, serial):
        if isinstance(step, Error):
            peer.sendall(self.error(step))
        else:
            pieces = step.pieces if isinstance(step, Raw) else frames(script_step(step), serial)
            peer.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunked(pieces) + b"0\r\n\r\n")
        return True

    def client(self):
        import botocore.session

        keys = {"aws_access_key_id": "id", "aws_secret_access_key": "secret"}
        return botocore.session.Session().create_client("bedrock-runtime", "eu-west-3", endpoint_url=self.url, **keys)

    def is_signed(self, request, *credentials):
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        signer = SigV4Auth(Credentials(*credentials), "bedrock", "eu-west-3")
        headers = {name: value for name, value in request.headers.items() if name.startswith("x-amz-")}
        own = AWSRequest("POST", self.url + request.path, headers, request.body)
        own.context["timestamp"] = headers["x-amz-date"]
        signature = signer.signature(signer.string_to_sign(own, signer.canonical_request(own)), own)
        names = signer.signed_headers(signer.headers_to_sign(own))
        wanted = f"AWS4-HMAC-SHA256 Credential={signer.scope(own)}, SignedHeaders={names}, Signature={signature}"
        return request.headers["authorization"] == wanted
