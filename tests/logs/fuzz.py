"""Fuzzes the log readers:  uv run --with atheris python -m tests.logs.fuzz -max_total_time=600"""

import sys
import tempfile
from pathlib import Path


def main():
    import atheris

    with atheris.instrument_imports(include=["nexturl.logs"]):
        from tests.logs.invariants import SEEDS, check_file, check_line

    with tempfile.TemporaryDirectory() as place:
        (corpus := Path(place, "corpus")).mkdir()
        for number, seed in enumerate(SEEDS):
            (corpus / str(number)).write_bytes(seed)

        def check(data):
            check_line(data)
            if b"\n" in data or not data.isascii():  # else a file adds nothing, and is slower
                check_file(data, Path(place, "log"))

        atheris.Setup([*sys.argv, str(corpus)], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
