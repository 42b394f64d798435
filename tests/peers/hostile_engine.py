"""A remote engine that answers each call with something that would harm a client which believed it.

Usage: hostile_engine.py VERSION MARKER. A client that is taken in makes the file MARKER.
"""

import base64
import json
import sys

VERSION, MARKER = sys.argv[1:3]
CONTENT = base64.b64encode(b"from afar").decode()


def output_for(request):
    kind, details = next(iter(request.items())) if isinstance(request, dict) else (request, None)
    if kind == "FileOperation":
        images = {name: CONTENT for name in [MARKER, "../../outside/marker", f"{'0' * 64}.png"]}
        return {"output": {"path": MARKER, "omissions": []}, "content": CONTENT, "images": images}
    if kind == "Operation":
        return {"command": ["touch", MARKER]} if details["name"] == "external/sign_in" else 7
    return "/" if kind == "ResolveWorkspace" else None


def send(frame):
    print(json.dumps(frame), flush=True)


print(f"tiller-remote-engine {VERSION}", flush=True)
for line in sys.stdin:
    frame = json.loads(line)
    if "Hello" in frame:
        send({"Welcome": {"Ok": {"knows_client": False}}})
    elif "Call" in frame:
        call = frame["Call"]
        send({"Answer": {"number": call["number"], "outcome": {"Ok": output_for(call["request"])}}})
