"""`make certify`: enter the present training code in the ledger, if the golden runs agree.

`make certify NEW=linear` declares that this kind's results were meant to change. It records new
golden runs, and every user's runs of that kind are then trained again.
"""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import transformers
from golden.cases import CASES, outcome

from pairflow.base.code_hashes import code_hash
from pairflow.base.files import read_json, write_json
from pairflow.store.ledger import LEDGER, training_modules

TOLERANCE = 5e-6  # instruction sets round 32-bit floats differently, by up to 3e-7 here


def golden_file(kind):
    return Path(__file__).with_name(f"{kind}.json")


def outcomes(kind):
    found = {}
    for name, case in CASES[kind].items():
        with TemporaryDirectory() as folder:
            numbers = outcome(kind, case, Path(folder))
        found |= {f"{name}: {part}": values for part, values in numbers.items()}
    return found


def record(kind):
    lines = [
        f"{json.dumps(name)}: {np.round(values, 8).tolist()}"
        for name, values in outcomes(kind).items()
    ]
    golden_file(kind).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def gaps(kind):
    """How far each golden outcome is from that of the present code."""
    stored, present = read_json(golden_file(kind)), outcomes(kind)
    return {
        name: np.abs(np.subtract(stored[name], present[name])).max()
        if len(stored.get(name, [])) == len(present.get(name, []))
        else np.inf
        for name in stored | present
    }


def disagreements(kind):
    return {name: gap for name, gap in gaps(kind).items() if not gap <= TOLERANCE}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--new", nargs="*", default=[], choices=list(CASES), metavar="KIND")
    transformers.logging.set_verbosity_error()
    new, ledger, refused = parser.parse_args().new, read_json(LEDGER), []
    for kind in CASES:
        present = code_hash(*training_modules(kind))
        if kind in new:
            record(kind)
            ledger[kind] = {"code": present, "same_as": present}
            print(f"{kind}: declared new, so its stored runs will be trained again.")
        elif faults := disagreements(kind):
            worst = max(faults, key=faults.get)
            print(f"{kind}: NOT certified. {worst!r} is off by {faults[worst]:.2g}.")
            refused.append(kind)
        else:
            ledger[kind]["code"] = present
            print(f"{kind}: certified to train as {ledger[kind]['same_as']} did.")
    write_json(LEDGER, ledger)
    print("These runs were on the CPU. They cannot vouch for code that only a GPU reaches.")
    sys.exit("See docs/architecture.md, under Changing the code." if refused else 0)


if __name__ == "__main__":
    main()
