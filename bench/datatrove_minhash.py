"""Runs datatrove's four MinHash stages on a folder of JSON Lines whose ids are numbers, in one process.

It prints the ids that were dropped, and the CPU time without start-up.
"""

import json
import sys
import time
from importlib import import_module


def main() -> None:
    dedup = import_module("datatrove.pipeline.dedup.minhash")
    reader = import_module("datatrove.pipeline.readers").JsonlReader(sys.argv[1])
    config = dedup.MinhashConfig()
    signature = dedup.MinhashDedupSignature("signatures", config=config)
    signature.get_shingles("this loads the word tokenizer first")
    start = time.process_time()
    signature.run(reader.run(), 0, 1)
    for band in range(config.num_buckets):
        dedup.MinhashDedupBuckets("signatures", "buckets", config=config).run(None, band, config.num_buckets)
    dedup.MinhashDedupCluster("buckets", "removed", config=config).run(None, 0, 1)
    kept = {int(document.id) for document in dedup.MinhashDedupFilter("removed").run(reader.run(), 0, 1)}
    seconds = time.process_time() - start
    everything = {int(document.id) for document in reader.run()}
    print(json.dumps({"dropped": sorted(everything - kept), "cpu_seconds": seconds}))


if __name__ == "__main__":
    main()
