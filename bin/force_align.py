#!/usr/bin/env python3
"""usage: force_align.py FWD_PARAMS FWD_ERR REV_PARAMS REV_ERR [HEURISTIC] < bitext > links

Stands in for fast_align's script of this name. The model in FWD_PARAMS holds both directions, so the other
three files are not read.
"""

import os
import sys

if len(sys.argv) not in (5, 6):
    sys.stderr.write(__doc__)
    sys.exit(2)
program = os.path.join(os.path.dirname(os.path.realpath(__file__)), "vaealign")
heuristic = sys.argv[5] if len(sys.argv) == 6 else "grow-diag-final-and"
options = ["-m", sys.argv[1], "-c", heuristic, "--order", "atools", "--line-buffered", "-q"]
os.execv(program, [program, "align", *options])
