"""`python -m fastcard`."""

import sys

from fastcard.cli import main

sys.exit(main())
