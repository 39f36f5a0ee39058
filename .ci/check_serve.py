"""Starts `gpualign serve` from the installed package, and asks it for the page and for a search."""

import json
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

command = [sys.executable, "-m", "gpualign", "serve", sys.argv[1]]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        (address,) = (word for word in server.stdout.readline().split() if "://" in word)
        ask = build_opener(ProxyHandler({})).open
        assert b'id="notes"' in ask(address).read()
        query = json.load(ask(f"{address}queries", b"G4 Bb:2 C D:3/2 E:1/2 D C:2 A"))
        hits = json.load(ask(f"{address}{query['address']}/search", b""))["html"]
        assert "greensleeves" in hits
        assert "notehead" in hits
    finally:
        server.terminate()
