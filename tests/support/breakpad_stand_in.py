"""A stand-in for a Breakpad symbol server, after the source of Breakpad's sym_upload."""

import json
import re
from urllib.parse import unquote

from support.stand_in import Reply, Request, StandIn

KEY = "s3cr3t/key"


class BreakpadStandIn(StandIn):
    def __init__(self, snake_case: bool = False) -> None:
        super().__init__()
        self.files: dict[str, bytes] = {}  # by their path in a symbol store
        self.fields: dict[str, str] = {}
        self._uploads: list[bytes] = []
        self._reply_keys = (
            ("upload_url", "upload_key") if snake_case else ("uploadUrl", "uploadKey")
        )

    def answer(self, request: Request) -> Reply:
        if request.method == "PUT":
            assert request.query == {"signature": "x"}
            self._uploads[int(request.path.removeprefix("/bucket/"))] = request.body
            return Reply()
        if request.query != {"key": KEY}:
            return Reply(403, {"error": f"bad key {request.query.get('key')}"})
        with self.lock:
            return self._take_form(request) if request.path == "/post" else self._v2(request)

    def _take_form(self, request: Request) -> Reply:
        parts = {part.name: part.content for part in request.form()}
        content = parts.pop("symbol_file")
        self.fields = {name: value.decode() for name, value in parts.items()}
        self.files[self._path(self.fields["debug_file"], self.fields["debug_identifier"])] = content
        return Reply()

    def _v2(self, request: Request) -> Reply:
        if found := re.fullmatch(r"/v1/symbols/([^/]+)/(\w{33}):checkStatus", request.path):
            is_known = self._path(unquote(found[1]), found[2]) in self.files
            return Reply(200, {"status": "FOUND" if is_known else "MISSING"})
        assert request.method == "POST"
        if request.path == "/v1/uploads:create":
            key = str(len(self._uploads))
            self._uploads.append(b"")
            values = f"{self.url}/bucket/{key}?signature=x", key
            return Reply(200, dict(zip(self._reply_keys, values, strict=True)))
        found = re.fullmatch(r"/v1/uploads/(\d+):complete", request.path)
        body = json.loads(request.body)
        assert found and body["symbol_upload_type"] == "BREAKPAD"
        path = self._path(body["symbol_id"]["debug_file"], body["symbol_id"]["debug_id"])
        is_duplicate = self.files.get(path) == self._uploads[int(found[1])]
        self.files[path] = self._uploads[int(found[1])]
        return Reply(200, {"result": "DUPLICATE_DATA" if is_duplicate else "OK"})

    @staticmethod
    def _path(name: str, id: str) -> str:
        return f"{name}/{id}/{name}.sym"
