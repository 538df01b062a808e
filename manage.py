#!/usr/bin/env python
from cmb.cli import main

if __name__ == "__main__":
    main()
