"""Error and speed with an encoder and no trained model, beside SimAlign in one run. Needs an idle machine."""

import json
import subprocess
import sys
import time
from itertools import chain, islice
from pathlib import Path
from statistics import mean

from sets import LABSE, NINE_SETS, data_parser, header, row
from simalign_peer import ENCODERS, METHODS, SimAlign

import vaealign
from vaealign import metrics
from vaealign.formats.gold import read_gold
from vaealign.formats.tokens import tokens_of

# It is a program of its own so that an earlier version can run it too. The first call loads the kernels.
OURS = """
import json, sys, time, vaealign
aligner, pairs = vaealign.load(None, encoder=sys.argv[1], device="cpu"), json.load(sys.stdin)
aligner.align(pairs[:2])
begin = time.perf_counter()
json.dump([aligner.align(pairs), time.perf_counter() - begin], sys.stdout)
"""


def main() -> None:
    arguments = data_parser(__doc__)
    arguments.set_defaults(pairs=100)
    arguments.add_argument(
        "--earlier", type=Path, help="a checkout of another version, to run beside this one"
    )
    options = arguments.parse_args()
    folders = [options.data / name for name in NINE_SETS]
    texts = (vaealign.Files(folder / "test.src", folder / "test.tgt") for folder in folders)
    pairs = list(chain.from_iterable(islice(text, options.pairs) for text in texts))
    golds = [read_gold(folder / "test.gold")[: options.pairs] for folder in folders]

    def report(name: str, links: list, seconds: float) -> None:
        found = ([tuple(link) for link in own] for own in links)
        rates = [metrics.score(list(islice(found, len(gold))), gold).aer for gold in golds]
        row(name, f"{100 * mean(rates):.2f}", f"{len(pairs) / seconds:.1f}")

    header("aligner", "mean AER", "pairs a second")
    for name, checkout in (("vaealign", Path(__file__).parents[1]), ("earlier vaealign", options.earlier)):
        if checkout:
            command = [sys.executable, "-c", OURS, LABSE]
            printed = subprocess.check_output(command, input=json.dumps(pairs), text=True, cwd=checkout)
            report(f"{name}, LaBSE", *json.loads(printed))
    for encoder in ENCODERS:
        peer, begin = SimAlign(encoder), time.perf_counter()
        found = [peer.links(*map(tokens_of, pair)) for pair in pairs]
        seconds = time.perf_counter() - begin
        for method in METHODS:
            report(f"SimAlign, {encoder}, {method}", [links[method] for links in found], seconds)


if __name__ == "__main__":
    main()
