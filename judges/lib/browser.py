"""Headless Chromium, driven as a user would by its own protocol, over a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import judge
from judge import Failure

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-pipe""".split()
PATIENCE_S = 300
SIZE = {"width": 1600, "height": 900, "deviceScaleFactor": 1, "mobile": False}
FRAME = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Page:
    """One tab. Whatever its pages log, throw or ask the network for goes into `problems`."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self.commands, self.answers = process.stdin, process.stdout.fileno()
        self.unread, self.count = b"", 0
        self.session: dict[str, str] = {}
        self.problems: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page Runtime Log Network".split():
            self.call(f"{domain}.enable")
        self.call("Performance.enable", timeDomain="threadTicks")
        self.call("Emulation.setDeviceMetricsOverride", **SIZE)
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.answers], [], [], PATIENCE_S)
            if not ready or not (more := os.read(self.answers, 1 << 20)):
                raise Failure("Chromium does not answer")
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message: dict[str, Any] = json.loads(text)
        event, details = message.get("method"), message.get("params", {})
        complaints = "Runtime.exceptionThrown Runtime.consoleAPICalled Log.entryAdded".split()
        address = details.get("request", {}).get("url", "data:")
        if event in complaints or not address.startswith(("data:", "file:")):
            self.problems.append(json.dumps(details)[:600])
        return message

    def call(self, method: str, **params: object) -> Any:
        self.count += 1
        command = {"id": self.count, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(command).encode() + b"\0")
        self.commands.flush()
        while (message := self.receive()).get("id") != self.count:
            pass
        if "error" in message:
            raise Failure(f"{method}: {message['error']}")
        return message["result"]

    def value(self, script: str) -> Any:
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in answer:
            raise Failure(f"{script}: {answer['result'].get('description')} {self.problems}")
        return answer["result"].get("value")

    def open(self, path: Path) -> None:
        """Returns once the page has been painted."""
        self.problems.clear()
        self.call("Page.navigate", url=path.resolve().as_uri())
        loaded = "document.readyState == 'complete' ? done() : addEventListener('load', done)"
        self.value(f"new Promise(done => {loaded}).then(() => {FRAME})")

    def texts(self, selector: str) -> list[str]:
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return list(self.value(f"Array.from({found}, element => element.textContent)"))

    def mouse(self, selector: str, *, click: bool = False) -> None:
        """Points at the first element that matches and that the pointer can reach."""
        found = f"document.querySelectorAll({json.dumps(selector)})"
        point = self.value(f"""Array.from({found}, it => {{
            const box = it.getBoundingClientRect();
            const [x, y] = [box.x + Math.min(box.width / 2, 40), box.y + box.height / 2];
            return it.contains(document.elementFromPoint(x, y)) && {{x, y}};
        }}).find(Boolean)""")
        if not point:
            raise Failure(f"nothing in sight matches {selector} {self.problems}")
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **point)
        for kind in ("mousePressed", "mouseReleased") if click else ():
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)
        self.value(FRAME)

    def press(self, *keys: str) -> None:
        for key in keys:
            text = key if len(key) == 1 else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.value(FRAME)

    def busy_seconds(self) -> float:
        """The CPU time of the page's main thread so far."""
        metrics = self.call("Performance.getMetrics")["metrics"]
        return next(float(row["value"]) for row in metrics if row["name"] == "ThreadTime")

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextmanager
def chromium() -> Iterator[Page]:
    if not shutil.which("chromium"):
        judge.run("apt-get", "-qq", "update")
        install = "apt-get -qq -y --no-install-recommends install chromium fonts-dejavu-core"
        judge.run(*install.split(), env={"DEBIAN_FRONTEND": "noninteractive"})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # It reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *flags]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                yield Page(process)
            finally:
                process.terminate()
