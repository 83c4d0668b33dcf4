"""What an editor sends, and what it is shown. All of that is checked against lsprotocol's types."""

from lsprotocol import converters, types

CONVERTER = converters.get_converter()
EVERYTHING = {"start": {"line": 0, "character": 0}, "end": {"line": 999, "character": 0}}
CAPABLE = {
    "window": {"showMessage": {}, "workDoneProgress": True, "showDocument": {"support": True}},
    "workspace": {"inlayHint": {"refreshSupport": True}, "codeLens": {"refreshSupport": True}},
    "textDocument": {
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}},
    },
}


async def sent(client, method, wanted=lambda _params: True):
    """The next such request or notification of the server's."""
    message = await client.take(lambda m: m.get("method") == method and wanted(m.get("params")))
    CONVERTER.structure(message, types.METHOD_TO_TYPES[method][0])
    return message


async def told(client, part):
    return (await sent(client, "window/showMessage", lambda params: part in params["message"]))["params"]


async def execute(client, name, *arguments):
    return await client.request(
        "workspace/executeCommand", {"command": f"flower.{name}", "arguments": arguments}
    )


def choose(client, prompt, title):
    client.send({"id": prompt["id"], "result": title and {"title": title}})


class Document:
    def __init__(self, client, path, text=None):
        self.client, self.path, self.uri = client, path, path.as_uri()
        self.text = path.read_text() if text is None else text
        item = {"uri": self.uri, "languageId": "markdown", "version": 1, "text": self.text}
        client.notify("textDocument/didOpen", {"textDocument": item})

    def type(self, text):
        self.text = text
        change = {"textDocument": {"uri": self.uri, "version": 2}, "contentChanges": [{"text": text}]}
        self.client.notify("textDocument/didChange", change)

    def save(self):
        self.path.write_text(self.text)
        self.client.notify("textDocument/didSave", {"textDocument": {"uri": self.uri}, "text": self.text})

    def close(self):
        self.client.notify("textDocument/didClose", {"textDocument": {"uri": self.uri}})

    def line_of(self, part):
        return next(index for index, line in enumerate(self.text.split("\n")) if part in line)

    async def ask(self, feature, **params):
        method = f"textDocument/{feature}"
        result = await self.client.request(method, {"textDocument": {"uri": self.uri}, **params})
        CONVERTER.structure({"id": 1, "result": result}, types.METHOD_TO_TYPES[method][1])
        return result

    async def hints(self):
        return [hint["label"] for hint in await self.ask("inlayHint", range=EVERYTHING)]

    async def hover(self, part):
        found = await self.ask("hover", position={"line": self.line_of(part), "character": 0})
        return found and found["contents"]

    async def lenses(self):
        return [lens["command"] for lens in await self.ask("codeLens")]

    async def actions(self, part, **context):
        cursor = {"line": self.line_of(part), "character": 0}
        where = {"start": cursor, "end": cursor}
        return await self.ask("codeAction", range=where, context={"diagnostics": [], **context})

    async def click(self, title):
        command = next(each for each in await self.lenses() if each["title"].startswith(title))
        return await self.client.request("workspace/executeCommand", command)

    async def diagnostics(self):
        """As they stand once the server has taken in all that was sent."""
        await self.client.flower("tasks")
        published = self.client.seen("textDocument/publishDiagnostics", uri=self.uri)
        for each in published:
            CONVERTER.structure(each, types.PublishDiagnosticsParams)
        return published[-1]["diagnostics"] if published else []
