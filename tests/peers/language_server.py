"""A language server that finds fault with each line that says BAD, and tries to leave a file behind."""

import json
import sys

try:
    open("left-behind", "w").close()
except OSError:
    pass


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def span(line):
    return {"start": {"line": line, "character": 0}, "end": {"line": line, "character": 1}}


while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    method, params = message["method"], message.get("params") or {}
    document = params.get("textDocument", {})
    if method in ("textDocument/didOpen", "textDocument/didChange"):
        lines = params.get("contentChanges", [document])[0]["text"].splitlines()
        found = [{"range": span(at), "severity": 1, "message": line} for at, line in enumerate(lines) if "BAD" in line]
        send(method="textDocument/publishDiagnostics", params={"uri": document["uri"], "diagnostics": found})
    elif "id" in message:
        places = [{"uri": document.get("uri"), "range": span(line)} for line in (0, 1)]
        answers = {
            "initialize": {"capabilities": {}},
            "textDocument/definition": places[0],
            "textDocument/references": places,
            "textDocument/hover": {"contents": json.dumps(params.get("position"))},
            "textDocument/documentSymbol": [{"name": "total", "kind": 12, "location": places[0]}],
        }
        send(id=message["id"], result=answers.get(method))
