"""`semgen export`."""

import argparse
from pathlib import Path

from .options import Commands, add_encoder
from .waiting import waiting


def add_commands(commands: Commands) -> None:
    summary = "write a generator and the sense encoder for use without PyTorch"
    parser = commands.add_parser("export", help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.add_argument("--onnx", type=Path, required=True, metavar="DIR", help="the folder to write")
    parser.add_argument(
        "--model", default="small", help="small (the default), or the folder or Hub id of a GRU like it"
    )
    add_encoder(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    with waiting("Exporting"):
        from semgen_hf.onnx_engine.export import export_onnx

        export_onnx(args.onnx, args.model, args.encoder or "senses")
    print(f'Try it: python {args.onnx / "example.py"} bank "We fished from the bank."')
    return 0
