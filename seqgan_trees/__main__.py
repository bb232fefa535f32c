"""`python -m seqgan_trees`."""

from seqgan_trees.cli import main

main()
