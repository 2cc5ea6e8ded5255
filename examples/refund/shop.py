"""A shop that pays every refund it is asked for, and hangs up on the first before it has answered.

python shop.py [PORT]    prints its URL, and then each payment. It wants $SHOP_TOKEN of its callers
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

ORDERS: dict[str, dict[str, Any]] = {
    "A1": {"cents": 4200, "refunds": []},
    "B2": {"cents": 99000, "refunds": []},
}


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if order := self._order():
            self._answer(200, order)

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if order := self._order():
            paid = sum(len(each["refunds"]) for each in ORDERS.values())
            order["refunds"].append(refund := {"id": f"R{paid + 1}", "cents": asked["cents"]})
            print(f"paid {refund['cents']} cents as {refund['id']}", flush=True)
            if paid:
                self._answer(201, refund)

    def _order(self) -> dict[str, Any] | None:
        if self.headers["Authorization"] != f"Bearer {os.environ['SHOP_TOKEN']}":
            return self._answer(401, {})
        return ORDERS.get(self.path.split("/")[2]) or self._answer(404, {})

    def _answer(self, status: int, value: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 0), Shop)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
