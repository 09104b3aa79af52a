"""`python -m hf_adapt_cli`, for launchers that take a module."""

import sys

from hf_adapt_cli.main import main

sys.exit(main())
