"""Error and time of two processes on the loopback address, beside one."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sets import VAEALIGN, error_rate, header, parser, row, train_and_align, unpack

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1", "--nproc-per-node=2"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--set", default="en-cs")
    arguments.set_defaults(pairs=20_000)
    options = arguments.parse_args()
    header("preset", "AER, one process", "time", "AER, two", "time")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        unpack(options.data, options.set, options.pairs, folder)
        for preset in options.presets:
            cells = []
            for program in (VAEALIGN, [*TORCHRUN, "-m", "vaealign"]):
                cost = train_and_align(preset, folder, program)
                cells += [f"{error_rate(folder / f'{preset}.align'):.2f}", f"{cost.wall:.0f} s"]
            row(f"`{preset}`", *cells)


if __name__ == "__main__":
    main()
