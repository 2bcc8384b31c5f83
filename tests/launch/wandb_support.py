"""Reads offline W&B runs back, and stands in for the W&B server on loopback."""

import gzip
import json
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from types import SimpleNamespace

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7


def _log_records(path):
    """The log is LevelDB's format: blocks of fragments, each with a checksum, a length and a kind."""
    data, pending = path.read_bytes(), b""
    for start in range(0, len(data), BLOCK):
        block = BytesIO(data[start or HEADER : start + BLOCK])
        while len(header := block.read(HEADER)) == HEADER:
            pending += block.read(int.from_bytes(header[4:6], "little"))
            if header[6] in (1, 4):
                yield Record.FromString(pending)
                pending = b""


def _values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def offline_runs(output_dir):
    runs = []
    for path in sorted(output_dir.glob("wandb/offline-run-*/*.wandb")):
        kinds = defaultdict(list)
        for record in _log_records(path):
            kind = record.WhichOneof("record_type")
            kinds[kind].append(getattr(record, kind))
        runs.append(
            SimpleNamespace(
                id=kinds["run"][0].run_id,
                group=kinds["run"][0].run_group,
                config=_values(kinds["run"][0].config.update),
                history=[_values(row.item) for row in kinds["history"]],
                summary={key: value for row in kinds["summary"] for key, value in _values(row.update).items()},
                axes={metric.name: metric.step_metric for metric in kinds["metric"]},
                files=path.parent / "files",
            )
        )
    return runs


class StandIn(ThreadingHTTPServer):
    """Answers the calls that publishing a run and saving a workspace make, and keeps what it was sent."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.runs, self.history, self.views, self.uploads = {}, defaultdict(list), {}, []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, query, given):
        project = {"name": "pathways", "entity": {"name": "lab"}}
        if "upsertBucket" in query:
            self.runs.setdefault(given["name"], {}).update({k: v for k, v in given.items() if v is not None})
            return {"upsertBucket": {"bucket": {"id": given["name"], "name": given["name"], "project": project}}}
        if "createRunFiles" in query:
            files = [{"name": name, "uploadUrl": f"{self.url}/upload/{name}"} for name in given["files"]]
            return {"createRunFiles": {"runID": given["run"], "uploadHeaders": [], "files": files}}
        if "upsertView" in query:
            view = self.views[given["name"]] = given | {"id": given.get("id") or str(len(self.views) + 1)}
            return {"upsertView": {"view": view, "inserted": True}}
        if "allViews" in query:
            return {"project": {"allViews": {"edges": [{"node": view} for view in self.views.values()]}}}
        if re.search(r"createArtifact\(", query):
            return {"createArtifact": {"artifact": {"id": "1", "state": "COMMITTED", "artifactSequence": {}}}}
        viewer = {"id": "1", "entity": "lab", "username": "lab", "flags": "{}", "teams": {"edges": []}}
        return {"viewer": viewer, "project": None}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        sent = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body)
        if self.path.endswith("file_stream"):
            rows = sent.get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
            self.server.history[self.path.split("/")[-2]] += map(json.loads, rows)
            self._reply({})
        else:
            self._reply({"data": self.server.answer(sent.get("query", ""), sent.get("variables") or {})})

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.uploads.append(self.path)
        self._reply({})

    def _reply(self, value):
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
