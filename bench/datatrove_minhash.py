"""Runs datatrove's four MinHash stages on a folder of JSON Lines whose ids are numbers, in one process.

It prints the ids that were dropped, and the CPU time without start-up.
"""

import json
import sys
import time

from datatrove.pipeline.dedup.minhash import (
    MinhashConfig,
    MinhashDedupBuckets,
    MinhashDedupCluster,
    MinhashDedupFilter,
    MinhashDedupSignature,
)
from datatrove.pipeline.readers import JsonlReader


def main() -> None:
    config = MinhashConfig()
    signature = MinhashDedupSignature("signatures", config=config)
    signature.get_shingles("this loads the word tokenizer first")
    start = time.process_time()
    signature.run(JsonlReader(sys.argv[1]).run(), 0, 1)
    for band in range(config.num_buckets):
        MinhashDedupBuckets("signatures", "buckets", config=config).run(None, band, config.num_buckets)
    MinhashDedupCluster("buckets", "removed", config=config).run(None, 0, 1)
    kept = {
        int(document.id)
        for document in MinhashDedupFilter("removed").run(JsonlReader(sys.argv[1]).run(), 0, 1)
    }
    seconds = time.process_time() - start
    everything = {int(document.id) for document in JsonlReader(sys.argv[1]).run()}
    print(json.dumps({"dropped": sorted(everything - kept), "cpu_seconds": seconds}))


if __name__ == "__main__":
    main()
