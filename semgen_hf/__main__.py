"""`python -m semgen_hf`, the form that torchrun and `accelerate launch` take."""

import sys

from .cli import main

sys.exit(main())
