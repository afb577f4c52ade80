import pytest
from conformance import cases


@pytest.mark.parametrize("case", cases.load(), ids=lambda case: f"{case['area']}-{case['name']}")
def test_case(lmprep, case):
    lmprep.write({name: cases.content(spec) for name, spec in case["files"].items()})
    stdin = cases.content(case.get("stdin", ""))
    for args in case.get("before", []):
        lmprep.run(f"preprocess {args} --destdir out", stdin=stdin)
    before = lmprep.files()
    done = lmprep.run(f"preprocess {case['args']} --destdir out", stdin=stdin)

    if "error" in case:
        assert done.returncode in (1, 2)
        assert lmprep.files() == before
    else:
        assert done.returncode == 0, done.stderr
        assert cases.digests(lmprep.files()) == case["outputs"]
    said = "\n".join(
        line for line in done.stderr.lower().splitlines() if "error" in case or "warning" in line
    )
    for words in case.get("error", []) + case.get("warns", []):
        assert words.lower() in said
