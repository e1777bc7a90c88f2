"""An inference server for faults. It speaks each protocol. Equal requests get equal replies."""

import json
import random
import socket
import struct
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FAULTS = [429, 500, "reset", "cut", "silence"]
LETTERS = range(66, 92)


def sampled(prompt, seed, most):
    """Ids of letters in the byte tokenizer, closed by its end token unless they fill the room."""
    draw = random.Random(f"{prompt} {seed}")
    ids = [*draw.choices(LETTERS, k=draw.randint(1, 12)), 1][:most]
    return ids, [-draw.randint(1, 64) / 16 for _ in ids], ids[-1] == 1


def vllm(body):
    ids, logprobs, has_ended = sampled(body["prompt"], body["seed"], body["max_tokens"])
    choice = {"text": "not these ids", "token_ids": ids, "logprobs": {"token_logprobs": logprobs}}
    return {"choices": [choice | {"finish_reason": "stop" if has_ended else "length"}]}


def sglang(body):
    most, seed = map(body["sampling_params"].get, ("max_new_tokens", "sampling_seed"))
    ids, logprobs, _ = sampled(body["input_ids"], seed, most)
    triples = [[value, token, None] for value, token in zip(logprobs, ids, strict=True)]
    finish = {"type": "length" if len(ids) == most else "stop"}
    about = {"output_token_logprobs": triples, "finish_reason": finish}
    return {"output_ids": ids, "meta_info": about}


def llama(body):
    ids, logprobs, has_ended = sampled(body["prompt"], body["seed"], body["n_predict"])
    entries = [{"id": token, "logprob": value} for token, value in zip(ids, logprobs, strict=True)]
    stop_type = "eos" if has_ended else "limit"
    return {"tokens": ids, "completion_probabilities": entries, "stop_type": stop_type}


def chat(body):
    message = {"content": f"Seed {body.get('seed')}, so \\boxed{{2}}"}
    usage = {"prompt_tokens": 5, "completion_tokens": 7}
    return {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}


ROUTES = {
    "/v1/completions": vllm,
    "/generate": sglang,
    "/completion": llama,
    "/v1/chat/completions": chat,
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.answer({})

    def do_POST(self):
        self.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def answer(self, body):
        mock = self.server
        if self.path not in mock.routes:
            return self.send(404, {})
        with mock.lock:
            mock.requests.append(body)
            mock.keys.add(self.headers["Authorization"])
            mock.headers = self.headers
            mock.open += 1
            mock.most_open = max(mock.most_open, mock.open)
        fault = mock.fault(body)
        with mock.lock:
            mock.open -= 1
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif fault == "silence":
            self.rfile.read(1)
            mock.hang_ups.append(body)
        elif isinstance(fault, tuple):
            self.send(*fault)
        elif isinstance(fault, int):
            self.send(fault, {"error": {"message": f"no, {self.headers['Authorization']}"}})
        else:
            self.send(200, mock.edit(body, mock.routes[self.path](body)), is_cut=fault == "cut")
        self.close_connection = fault in ("reset", "silence", "cut")

    def send(self, status, reply, is_cut=False):
        text = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        if status == 429:
            self.send_header("Retry-After", str(self.server.retry_after))
        self.end_headers()
        self.wfile.write(text[: len(text) // 2] if is_cut else text)

    def log_message(self, *_):
        pass


class Mock(ThreadingHTTPServer):
    """`fault(body)` gives a status, a status with a reply, one of FAULTS or None.

    `edit(body, reply)` gives the reply. `headers` are those of the last request.
    """

    request_queue_size = 1024
    block_on_close = False

    def __init__(self, fault=None, edit=None, routes=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fault = fault or (lambda body: None)
        self.edit = edit or (lambda body, reply: reply)
        self.routes = ROUTES | (routes or {})
        self.lock = threading.Lock()
        self.requests, self.hang_ups, self.keys = [], [], set()
        self.headers = None
        self.open = self.most_open = self.retry_after = 0

    def handle_error(self, *_):
        pass


def slow(seconds):
    return lambda body: time.sleep(seconds)
