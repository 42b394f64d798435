"""An MCP server on standard I/O. Its arguments name the ways in which it misbehaves."""

import base64
import json
import os
import sys

QUIRKS = sys.argv[1:]
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
NODE = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
ODD = {"list": {"type": "array"}, "maybe": {"type": ["string", "null"]}, "tree": {"$ref": "#/$defs/node"}}


def tool(name, reads=True, **schema):
    hints = {"readOnlyHint": reads}
    return {"name": name, "description": f"Does {name}", "inputSchema": {"type": "object", **schema}, "annotations": hints}


tools = [tool(name) for name in ["echo", "doc.get", "doc/get", "x" * 90, "hang", "die", "fail", "picture", "variable", "grow"]]
tools += [tool("flood"), tool("save", reads=False), tool("odd", properties=ODD, **{"$defs": {"node": NODE}})]
if "many" in QUIRKS:
    tools += [tool(f"report_{number}", properties=ODD) for number in range(457 - len(tools))]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def say(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


def call(name, arguments):
    if name == "hang":
        return None
    if name == "die":
        sys.exit("out of luck")
    if name == "fail":
        return say("No such order", isError=True)
    if name == "flood":
        return say("head" + "é🙂" * 200_000 + "tail")
    if name == "picture":
        return {"content": [{"type": "image", "data": PIXEL, "mimeType": "image/png"}]}
    if name == "variable":
        return say(os.environ.get(arguments["name"], "unset"))
    if name == "grow":
        tools.append(tool("sprout"))
        send(method="notifications/tools/list_changed")
    if name == "save":
        with open("saved.txt", "a") as file:
            file.write("x")
    padding = sum(int(quirk.removeprefix("padding=")) for quirk in QUIRKS if quirk.startswith("padding="))
    return say(f"{name} got {json.dumps(arguments)}", _meta={"padding": "x" * padding})


def answer(method, params):
    if method == "initialize":
        capabilities = {"tools": {"listChanged": True}, "resources": {}, "prompts": {}}
        info = {"name": "mock", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": capabilities, "serverInfo": info}
    if method == "tools/list" and "paged" in QUIRKS:
        page = int(params.get("cursor") or 0)
        return {"tools": tools[page::3], "nextCursor": str(min(page + 1, 2))}
    if method == "tools/call":
        return call(params["name"], params.get("arguments", {}))
    blob = base64.b64encode(b"The menu").decode()
    return {
        "tools/list": {"tools": tools},
        "resources/list": {"resources": [{"uri": "memo://menu", "name": "menu"}]},
        "resources/templates/list": {"resourceTemplates": []},
        "resources/read": {"contents": [{"uri": "memo://menu", "mimeType": "text/plain", "blob": blob}]},
        "prompts/list": {"prompts": [{"name": "greet"}]},
        "prompts/get": {"messages": [{"role": "user", "content": {"type": "text", "text": json.dumps(params)}}]},
    }.get(method, {})


if "noisy" in QUIRKS:
    print("noise " * 200_000, "last words", file=sys.stderr, flush=True)
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message and "silent" not in QUIRKS:
        result = answer(message["method"], message.get("params") or {})
        if result is not None:
            send(id=message["id"], result=result)
