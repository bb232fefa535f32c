"""What is left out when sources are loaded, and the report on it."""

import re
import sys
import warnings
from collections import Counter
from pathlib import Path

from seqgan_trees.errors import DataError, GrammarError, ParseError

NAMED = 8  # files, or commands
CULPRIT = re.compile(r"\\begin\s*\{[^{}]*\}|\\[a-zA-Z]+")


class Omissions:
    def __init__(self) -> None:
        self.by_place: dict[str, str] = {}
        """Each reason, with its formula after a tab. A second one on a line is at `main.tex:12#2`."""
        self._places: Counter[str] = Counter()
        self._culprits: Counter[str] = Counter()
        self._formulas: list[str] = []
        self._files: list[str] = []

    def add(self, place: str, formula: str, fault: str | GrammarError) -> None:
        """Without a `formula`, what is left out is a file."""
        self._places[place] += 1
        key = f"{place}#{self._places[place]}" if self._places[place] > 1 else place
        reason = " ".join(str(fault).splitlines()[0].rstrip(":").split())
        self.by_place[key] = f"{reason}\t{' '.join(formula.split())}".rstrip()
        (self._formulas if formula else self._files).append(f"{place}: {reason}")
        self._culprits.update(_missing_command(fault))

    def report(self, used: int, path: Path) -> None:
        """Print or warn of how many formulas are `used`. With none, it is an error."""
        files = "; ".join(self._files[:NAMED]) + "; …" * (len(self._files) > NAMED)
        if not used and not self._formulas:
            raise DataError(
                f"{path} holds no picture and no formula" + f" that can be read: {files}" * bool(files)
            )
        if files:
            warnings.warn(f"some of {path} is not read: {files}", stacklevel=5)
        report = f"grammar can express {used:,} of the {used + len(self._formulas):,} formulas in {path}."
        if not self._formulas:
            print(f"The {report}", file=sys.stderr)
            return
        report += f" The first is in {self._formulas[0]}."
        if self._culprits:
            costs = ", ".join(f"{command} ({times})" for command, times in self._culprits.most_common(NAMED))
            report += f" The missing commands that cost most: {costs}. Define them with --macros, or macros=."
        if not used:
            raise DataError(f"the {report}")
        warnings.warn(f"the {report} --skipped FILE, or .skipped, lists all that is left out.", stacklevel=5)


def _missing_command(fault: str | GrammarError) -> list[str]:
    if isinstance(fault, ParseError) and fault.reason.endswith("is not in the grammar"):
        return [found[0].replace(" ", "")] if (found := CULPRIT.match(fault.text, fault.position)) else []
    return []
