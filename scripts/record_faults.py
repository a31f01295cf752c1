#!/usr/bin/env python3
"""Write tests/fixtures/format-2-faults.redb.gz: a store with the faults that the migration to format 3 repairs.

BINARY must be version 0.1.0. The fixture is never written again with a later one.
"""

import gzip
import subprocess
from pathlib import Path

from service import Service
from trials import arguments, run, settings, stop

FIXTURE = Path(__file__).resolve().parent.parent / "tests/fixtures/format-2-faults.redb.gz"


def write_versions(service: Service) -> None:
    for memory_id, speaker, city in ("qing-1", "阿青", "成都"), ("bai", "老白", "厦门"), ("qing-2", "阿青", "重庆"):
        service.remember(f"我住在{city}", id=memory_id, key="user.city", speaker=speaker)
    service.remember("rent 3200", id="rent", key="rent")
    service.remember("rent 3300", id="rent-typo", key="rent", at="2062-01-01T00:00:00Z")
    service.remember("rent 3400", id="rent-later", key="rent")
    for operator in "><":
        service.call("POST", "/v1/learning", {"question": f"What does x {operator} 5 select?", "answer": operator * 3})
    service.remember("the badge is in the drawer", id="reviewed")
    service.recall("the badge is in the drawer", peek=False, at="2027-12-31T00:00:00Z", limit=1)
    service.recall("the badge is in the drawer", peek=False, at="2028-06-01T00:00:00Z", limit=1)


def write_turns(service: Service) -> None:
    turns = [
        {"scope": "private", "user": "我喜欢喝不加糖的豆浆"},
        {"scope": "private:qing", "speaker": "阿青", "user": "我对芒果过敏"},
        {"scope": "private:bai", "speaker": "老白", "user": "你好吗？"},
        {"user": "我对花生过敏", "assistant": "你对花生过敏得很厉害，那就吃番茄炒蛋。"},
    ]
    replies = [service.call("POST", "/v1/turns", {"session": f"s{i}", "turn": 1, **t}) for i, t in enumerate(turns)]
    service.settle()
    sentence = service.recall("我对花生过敏", filter={"zone": "self"})[0]
    service.call("PATCH", f"/v1/memories/{sentence['id']}", {"why": "so that it has a revision"})
    service.call("DELETE", f"/v1/memories/{replies[-1]['ids'][1]}")


def import_lines(service: Service) -> None:
    notes = service.data.parent / "notes.txt"
    notes.write_text("My PIN is 4821\nA deleted line\n")
    subprocess.run([service.binary, "import", notes], env=service.env, check=True)
    service.call("DELETE", f"/v1/memories/{service.recall('A deleted line')[0]['id']}")


def main() -> None:
    with Service(arguments(__doc__).parse_args().binary, "none", settings()) as service:
        write_versions(service)
        write_turns(service)
        import_lines(service)
        service.call("POST", "/v1/compact")
        stop(service)
        with FIXTURE.open("xb") as fixture:
            fixture.write(gzip.compress((service.data / "store.redb").read_bytes(), mtime=0))


if __name__ == "__main__":
    run(main)
