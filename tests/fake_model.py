"""A model server that speaks the providers' protocols over real HTTP. It is the only thing that tests fake."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ROLES = {
    "checkpoints": "draft",
    "guide": "review",
    "description": "describe",
    "plans": "plan",
    "verdicts": "judge",
    "intention": "holistic",
    "grade": "appearance",
    "needs_principle": "sift",
    "request": "vary",
    "same_intent": "compare",
    "rules": "align",
    "choice": "prefer",
}
APIS = {
    "/chat/completions": "openai",
    "/responses": "responses",
    **dict.fromkeys(("/v1/messages", "/invoke", ":rawPredict"), "anthropic"),
}
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100
A_DOLLAR_A_CALL = f"openai/x,price=0/{1e6 / OUTPUT_TOKENS},max_tokens={OUTPUT_TOKENS}"


@dataclass
class Request:
    provider: str
    headers: dict
    body: dict
    path: str = ""

    @property
    def schema(self):
        if self.provider == "anthropic":
            return self.body.get("output_config", {}).get("format", {}).get("schema")
        if self.provider == "responses":
            return self.body.get("text", {}).get("format", {}).get("schema")
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")

    @property
    def role(self):
        if self.schema is None:
            return "generate"
        if "plans" in self.schema["properties"] and "is being tested on a page of its own" in self.text:
            return "move"
        return next((ROLES[name] for name in self.schema["properties"] if name in ROLES), None)

    @property
    def parts(self):
        content = self.body["input" if self.provider == "responses" else "messages"][-1]["content"]
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    @property
    def text(self):
        return "\n\n".join(part["text"] for part in self.parts if "text" in part)

    @property
    def images(self):
        return sum("text" not in part for part in self.parts)


@dataclass
class Raw:
    """A reply that is not simply the JSON asked for."""

    text: str = ""
    stop: str | None = "end"
    """`end`, `length` and `refusal` are put in each API's own words. Any other is sent as it is."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    usage: bool = True
    body: str | None = None
    input_tokens: int = INPUT_TOKENS


class Server(ThreadingHTTPServer):
    request_queue_size = 256


class FakeModel:
    """`answer` maps a request to a reply: a dict, or a `Raw`."""

    def __init__(self):
        self.requests = []
        self.answer = None
        fake = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                provider = next(api for end, api in APIS.items() if self.path.partition("?")[0].endswith(end))
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                headers = {name.lower(): value for name, value in self.headers.items()}
                request = Request(provider, headers, body, self.path)
                fake.requests.append(request)
                reply = fake.answer(request)
                reply = reply if isinstance(reply, Raw) else Raw(json.dumps(reply))
                time.sleep(reply.delay)
                payload = (reply.body or json.dumps(_envelope(request, reply))).encode()
                self.send_response(reply.status)
                for name, value in {"Content-Type": "application/json", **reply.headers}.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(payload)))
                self.end_headers()
                self.wfile.write(payload)

            def log_message(self, *_):
                pass

        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A client that has timed out has hung up.
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def replies(self, *replies):
        """Give these in order, and the last for ever."""
        queue = list(replies)
        self.answer = lambda _: queue.pop(0) if len(queue) > 1 else queue[0]

    @property
    def roles(self):
        return [request.role for request in self.requests]

    def of(self, role):
        return [request for request in self.requests if request.role == role]


def _envelope(request, reply):
    if reply.status != 200:
        return {"type": "error", "error": {"type": "error", "message": reply.text}}
    common, sent = {"id": "1", "model": f"{request.body.get('model', 'claude')}-0101"}, reply.input_tokens
    if request.provider == "responses":
        part = (
            {"type": "refusal", "refusal": reply.text}
            if reply.stop == "refusal"
            else {"type": "output_text", "text": reply.text}
        )
        is_whole = reply.stop in ("end", "refusal")
        return common | {
            "status": "completed" if is_whole else "incomplete",
            "incomplete_details": None
            if is_whole
            else {"reason": {"length": "max_output_tokens"}.get(reply.stop, reply.stop)},
            "output": [{"type": "reasoning", "summary": []}, {"type": "message", "content": [part]}],
            "usage": {
                "input_tokens": sent,
                "output_tokens": OUTPUT_TOKENS,
                "input_tokens_details": {"cached_tokens": 200},
            },
        }
    if request.provider == "anthropic":
        usage = {"input_tokens": sent - 200, "cache_read_input_tokens": 200, "output_tokens": OUTPUT_TOKENS}
        return common | {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": reply.text}],
            "stop_reason": {"end": "end_turn", "length": "max_tokens"}.get(reply.stop, reply.stop),
            "usage": usage if reply.usage else None,
        }
    message = {"role": "assistant", "refusal" if reply.stop == "refusal" else "content": reply.text}
    usage = {
        "prompt_tokens": sent,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": sent + OUTPUT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": 200},
    }
    return common | {
        "object": "chat.completion",
        "created": 0,
        "choices": [
            {
                "index": 0,
                "message": message,
                "finish_reason": "stop" if reply.stop in ("end", "refusal") else reply.stop,
            }
        ],
        "usage": usage if reply.usage else None,
    }


def listed_checkpoints(request):
    return re.findall(r"^- (\S+) \((?:intention|static|dynamic)\):", request.text, re.MULTILINE)


def progress(request):
    """What the agent is shown of each checkpoint that it is to go on with."""
    sections = re.split(r"^- (\S+) \((?:intention|static|dynamic)\):", request.text, flags=re.MULTILINE)
    return dict(zip(sections[1::2], sections[2::2], strict=True))


def records(request):
    """What a judge is shown about each checkpoint."""
    sections = re.split(r"^# Checkpoint (\S+) .*$", request.text, flags=re.MULTILINE)
    return dict(zip(sections[1::2], sections[2::2], strict=True))


def verdict(checkpoint, given, *evidence):
    return {"checkpoint": checkpoint, "evidence": list(evidence), "reason": f"It is a {given}.", "verdict": given}


def read_the_record(request):
    """Judge from the steps alone: `no` at an unmet expectation or an empty search, else `yes`."""
    verdicts = []
    for checkpoint, record in records(request).items():
        steps = re.findall(r"^(t\d+\.\d+) (.*)", record, re.MULTILINE)
        against = [id for id, line in steps if "NOT MET" in line] + re.findall(r"^(s\d+) .*no match", record, re.M)
        if against:
            verdicts.append(verdict(checkpoint, "no", *against))
        else:
            verdicts.append(verdict(checkpoint, "yes", steps[-1][0] if steps else "page"))
    return {"verdicts": verdicts}


def diligent(plans, **roles):
    """A model that plans the given steps and judges by the record. It knows nothing of which app is which.

    `move` is the reply for one checkpoint, or a function of what is shown about it.
    """

    def search_for_what_was_missed(text):
        missed = re.findall(r'nothing visible matches "(\w+)', text)
        return {"note": "That is all.", "steps": [], "search": missed[-1:]}

    def draft(_):
        dimensions = ("intention", "static", "dynamic")
        return {
            "checkpoints": [{"dimension": each, "text": f"Drafted {each}.", "critical": False} for each in dimensions]
        }

    answers = {
        "draft": draft,
        "review": lambda _: {"guide": "", "findings": [], "leads": []},
        "describe": lambda _: {"description": "A drawing."},
        "plan": lambda request: {
            "plans": [{"checkpoint": id, "steps": plans.get(id, [])} for id in listed_checkpoints(request)]
        },
        "move": search_for_what_was_missed,
        "judge": read_the_record,
    } | roles

    def answer(request):
        reply = answers[request.role]
        if request.role == "move" and not isinstance(reply, Raw):
            return {"plans": [{"checkpoint": id, **move(reply, text)} for id, text in progress(request).items()]}
        return reply(request) if callable(reply) else reply

    def move(reply, text):
        return reply(text) if callable(reply) else reply

    return answer
