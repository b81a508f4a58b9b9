"""A stand-in for W&B's service on loopback. It answers the library's real requests."""

import base64
import gzip
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

WHEN = "2026-01-01T00:00:00Z"


class Service:
    def __init__(self, address):
        self.address = address
        self.views, self.runs, self.deleted, self.models = {}, {}, set(), {}
        self.logged, self.files = [], {}
        self.stopped = lambda run: False

    @property
    def environment(self):
        key = {"WANDB_API_KEY": "0" * 40, "HOME": str(Path.cwd())}
        return key | {"WANDB_MODE": "online", "WANDB_BASE_URL": self.address}

    def answer(self, query, given):
        operation = re.search(r"(?:query|mutation)\s+(\w+)", query)[1]
        return getattr(self, operation, lambda **_: {})(**given)

    def Viewer(self, **_):
        return {"viewer": {"id": "1", "entity": "ada", "username": "ada", "teams": {"edges": []}}}

    GetViewer = GetDefaultEntity = Viewer

    def View(self, name, viewName, **_):
        found = [{"node": view} for view in self.views.values() if view["name"] == viewName]
        return {"project": {"allViews": {"edges": found}} if name == "twincaps" else None}

    def UpsertView2(self, id=None, **view):
        id = id or f"view{len(self.views)}"
        self.views[id] = view | {"id": id, "updatedAt": WHEN}
        return {"upsertView": {"view": self.views[id]}}

    def UpsertBucket(self, name=None, id=None, **run):
        name = name or id
        if name in self.deleted:
            raise LookupError(f"run {name} was previously created and deleted; try a new run id")
        self.runs.setdefault(name, run)
        project = {"id": "1", "name": "twincaps", "entity": {"id": "1", "name": "ada"}}
        return {"upsertBucket": {"bucket": {"id": name, "name": name, "project": project}}}

    def ArtifactType(self, **_):
        return {"project": {"artifact": None}}

    def CreateRunFiles(self, files, run, **_):
        places = [{"name": name, "uploadUrl": f"{self.address}/upload"} for name in files]
        return {"createRunFiles": {"runID": run, "uploadHeaders": [], "files": places}}

    def CreateArtifact(self, input, **_):
        self.logged.append(input)
        made = {"id": "1", "state": "COMMITTED", "artifactSequence": {"latestArtifact": None}}
        return {"createArtifact": {"artifact": made}}

    def ArtifactMembershipByName(self, name, **_):
        if name not in self.models:
            return {"project": {"artifactCollectionMembership": None}}
        project = {"id": "1", "internalId": "1", "name": "twincaps", "entity": {"name": "ada"}}
        collection = {
            "__typename": "ArtifactSequence",
            "name": name.split(":")[0],
            "project": project,
        }
        shared = {"id": name, "versionIndex": 3, "createdAt": WHEN, "aliases": []}
        artifact = shared | {
            **dict.fromkeys(["description", "metadata", "historyStep", "commitHash", "updatedAt"]),
            **{"__typename": "Artifact", "artifactSequence": collection, "state": "COMMITTED"},
            **{"artifactType": {"name": "model"}, "tags": [], "size": 1, "fileCount": 1},
            **{"ttlDurationSeconds": 0, "ttlIsInherited": False},
            "digest": hashlib.md5(self.models[name]).hexdigest(),
        }
        member = {"__typename": "ArtifactCollectionMembership", "artifactCollection": collection}
        return {
            "project": {"artifactCollectionMembership": shared | member | {"artifact": artifact}}
        }

    def FetchArtifactManifest(self, id):
        digest = hashlib.md5(self.models[id])
        entry = {"digest": base64.b64encode(digest.digest()).decode(), "size": len(self.models[id])}
        manifest = {
            "version": 1,
            "storagePolicy": "wandb-storage-policy-v1",
            "storagePolicyConfig": {"storageLayout": "V1"},
        }
        self.files["/manifest"] = json.dumps(
            manifest | {"contents": {"model.safetensors": entry}}
        ).encode()
        self.files[f"/artifacts/ada/{digest.hexdigest()}"] = self.models[id]
        return {
            "artifact": {"currentManifest": {"file": {"directUrl": f"{self.address}/manifest"}}}
        }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        service = self.server.service
        if self.path.endswith("/file_stream"):
            stopped = service.stopped(service.runs[self.path.split("/")[-2]])
            return self.reply(200, json.dumps({"stopped": stopped}).encode())
        if self.path != "/graphql":
            return self.reply(200, b"{}")
        asked = json.loads(gzip.decompress(body) if body[:1] == b"\x1f" else body)
        try:
            found = {"data": service.answer(asked["query"], asked.get("variables") or {})}
        except LookupError as error:
            return self.reply(409, json.dumps({"errors": [{"message": str(error)}]}).encode())
        return self.reply(200, json.dumps(found).encode())

    do_PUT = do_POST

    def do_GET(self):
        files = self.server.service.files
        self.reply(200 if self.path in files else 404, files.get(self.path, b""))

    def reply(self, status, content):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def wandb_service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.service = Service(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.service
        finally:
            server.shutdown()
