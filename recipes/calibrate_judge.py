"""Fit look-up to a judge: `python -m semgen_hf.recipes.calibrate_judge runs/judge --dictionary wiktionary`."""

from collections.abc import Sequence

from semgen_hf.evaluation.lookup_calibration import calibrate_judge

from . import calibrate_encoder


def main(argv: Sequence[str] | None = None) -> None:
    calibrate_encoder.main(argv, calibrate_judge, __doc__)


if __name__ == "__main__":
    main()
