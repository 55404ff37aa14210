"""A proxy that serves a site under /labels, and nothing else."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def under_a_path(http, site_url, port=0):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/labels/"):
                return self.send_error(404)
            url = site_url + self.path.removeprefix("/labels")
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = http.request(self.command, url, headers=self.headers.items(), content=body)
            http.cookies.clear()
            self.send_response_only(reply.status_code)
            for header in reply.headers.multi_items():
                self.send_header(*header)
            self.send_header("Connection", "close")
            self.end_headers()
            return self.wfile.write(reply.content)

        do_POST = do_DELETE = do_GET  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", port), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}/labels"
        proxy.shutdown()
