"""A program that asks small reviews until its input ends, and prints when each began and how long it took.

As a thread of the test, it would also measure the test's own pauses.
"""

import select
import sys
import time
from pathlib import Path

from hack.cluster import HttpsClient
from tests.objects import config_map, review

if __name__ == "__main__":
    host, port, ca = sys.argv[1:]
    small, waits = review(config_map(ownerReferences=[{}])), []
    with HttpsClient(host, int(port), Path(ca)) as client:
        while not waits or not select.select([sys.stdin], [], [], 0.1)[0]:
            began = time.monotonic()
            assert not client.request("POST", "/validate", small).check()["response"]["allowed"]
            waits.append(f"{began} {time.monotonic() - began}")
            if len(waits) == 1:
                print("asking", flush=True)
    print("\n".join(waits))
