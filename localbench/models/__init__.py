"""What is measured: specs, options, checkpoints and the hardware that they run on."""
