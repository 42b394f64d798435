"""An agent that speaks the Agent Client Protocol. It asks to write answer.txt, and gets it right only when corrected.

Its argument, if any, is a number of bytes to think aloud first.
"""

import json
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(name, **fields):
    send(method="session/update", params={"sessionId": "own-1", "update": {"sessionUpdate": name, **fields}})


def work(prompt):
    answer = "right" if "You answered" in prompt else "wrong"
    for size in sys.argv[1:]:
        update("agent_thought_chunk", content={"type": "text", "text": "x" * int(size)})
    update("tool_call", toolCallId="w", title="Write answer.txt", kind="edit", rawInput={"text": answer})
    options = [{"optionId": kind, "kind": kind, "name": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    request = {"sessionId": "own-1", "toolCall": {"toolCallId": "w"}, "options": options}
    send(id="ask", method="session/request_permission", params=request)
    allowed = json.loads(sys.stdin.readline()).get("result", {}).get("outcome", {}).get("optionId") == "allow_once"
    if allowed:
        with open("answer.txt", "w") as file:
            file.write(answer)
    update("tool_call_update", toolCallId="w", status="completed" if allowed else "failed")
    update("agent_message_chunk", content={"type": "text", "text": "All tests pass." if allowed else "I was refused."})
    return {"stopReason": "end_turn"}


while line := sys.stdin.readline():
    message = json.loads(line)
    method = message.get("method")
    if method == "initialize":
        send(id=message["id"], result={"protocolVersion": 1, "agentInfo": {"name": "mock", "version": "1"}})
    elif method == "session/new":
        send(id=message["id"], result={"sessionId": "own-1"})
    elif method == "session/prompt":
        send(id=message["id"], result=work(json.dumps(message["params"]["prompt"])))
