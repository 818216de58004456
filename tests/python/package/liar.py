"""A server that passes requests on to a real node, and alters its answers."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import web


@contextmanager
def lying_node(api, alter):
    """Yields its address. `alter(answer, path)` edits each successful JSON answer in place."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: self.headers[name] for name in ["Authorization"] if name in self.headers}
            real = web.request(self.command, api + self.path, content=body, headers=headers)
            answer = real.json()
            if real.status_code == 200:
                alter(answer, self.path)
            self.send_response(real.status_code)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        do_GET = do_POST = relay

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
