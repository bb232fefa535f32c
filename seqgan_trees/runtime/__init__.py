"""What knows no trees: devices, ranks, seeds, compilation, optimisers and saved state."""
