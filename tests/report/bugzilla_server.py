"""A loopback server with the part of Bugzilla's REST interface that `attach` uses."""

import base64
import json
import re
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

KEY = "0123456789abcdefSECRETfedcba9876543210ab"


class Refusal(Exception):
    pass


class Bugzilla(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/bugzilla"
        self.bugs = {7: {"summary": "an old bug", "comments": ["old"], "attachments": []}}
        self.versions = {"12.2.0", "16.0", "unknown"}
        self.size_limit = 1000 << 10
        self.requests = 0
        self.posts = 0
        self.drop_after_post = None
        """The number of the POST that is carried out, but never answered."""
        self.broken = None
        """An HTTP status and a body to give for every request."""

    def answer(self, method, path, query, body):
        if query.get("Bugzilla_api_key") != [KEY]:
            raise Refusal(400, 306, "The API key you specified is invalid.")
        if path == "version":
            return {"version": "5.0.4"}
        if path == "bug":
            return self.create(body) if method == "POST" else self.search(query["summary"][0])
        number, part = re.fullmatch(r"bug/(\d+)/(attachment|comment)", path).groups()
        bug = self.bugs.get(int(number))
        if bug is None:
            raise Refusal(404, 101, f"Bug #{number} does not exist.")
        if bug.get("private"):
            raise Refusal(401, 102, f"You are not authorized to access bug #{number}.")
        if part == "comment":
            return {"bugs": {number: {"comments": [{"text": each} for each in bug["comments"]]}}}
        if method == "GET":
            return {"bugs": {number: bug["attachments"]}, "attachments": {}}
        return self.attach(bug, body)

    def search(self, summary):
        return {"bugs": [{"id": number} for number, bug in self.bugs.items() if summary in bug["summary"]]}

    def create(self, fields):
        for name in ("product", "component", "summary", "version"):
            if not fields.get(name):
                raise Refusal(400, 50, f"The function requires a {name} argument.")
        if fields["version"] not in self.versions:
            raise Refusal(400, 51, f"There is no version named '{fields['version']}' in the 'gcc' product.")
        number = max(self.bugs) + 1
        self.bugs[number] = {**fields, "comments": [fields["description"].strip()], "attachments": []}
        return {"id": number}

    def attach(self, bug, fields):
        assert fields["ids"] and fields["summary"] and fields["content_type"] == "text/plain"
        if len(base64.b64decode(fields["data"])) > self.size_limit:
            raise Refusal(400, 600, "The file you are trying to attach is too large.")
        bug["attachments"].append(
            {"file_name": fields["file_name"], "data": fields["data"], "is_obsolete": 0}
        )
        bug["comments"] += [fields["comment"]] if "comment" in fields else []
        return {"ids": [len(bug["attachments"])]}

    def files(self, number):
        return [
            (each["file_name"], base64.b64decode(each["data"])) for each in self.bugs[number]["attachments"]
        ]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.respond("GET", None)

    def do_POST(self):
        self.server.posts += 1
        self.respond("POST", json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def respond(self, method, body):
        self.server.requests += 1
        address = urlsplit(self.path)
        path = address.path.removeprefix("/bugzilla/rest.cgi/")
        try:
            status, text = self.server.broken or (
                201 if method == "POST" else 200,
                json.dumps(self.server.answer(method, path, parse_qs(address.query), body)),
            )
        except Refusal as refusal:
            status, code, message = refusal.args
            text = json.dumps({"error": True, "code": code, "message": message})
        if method == "POST" and self.server.posts == self.server.drop_after_post:
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
