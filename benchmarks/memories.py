"""Time and memory for reading a generated TMX file, at two sizes."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sets import header, measure, row

SEGMENT = 'Sentence {0} has <bpt i="1">&lt;b></bpt>some<ept i="1">&lt;/b></ept> words' + ", and more" * 12
UNIT = (
    "<tu>"
    + "".join(f'<tuv xml:lang="{name}"><seg>{SEGMENT}</seg></tuv>' for name in ("en", "fr"))
    + "</tu>\n"
)
READ = "import sys, vaealign; assert sum(1 for _ in vaealign.Files(bitext='big.tmx')) == int(sys.argv[1])"


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--megabytes", nargs="+", type=int, default=[10, 1000])
    header("file", "pairs", "time", "peak memory")
    for size in arguments.parse_args().megabytes:
        with TemporaryDirectory() as scratch:
            units = size * 10**6 // len(UNIT)
            with Path(scratch, "big.tmx").open("w") as stream:
                stream.write('<tmx><header srclang="en"/><body>\n')
                stream.writelines(map(UNIT.format, range(units)))
                stream.write("</body></tmx>")
            cost = measure([sys.executable, "-c", READ, str(units)], Path(scratch))
            row(f"{size:,} MB", f"{units:,}", f"{cost.wall:.1f} s", f"{cost.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
