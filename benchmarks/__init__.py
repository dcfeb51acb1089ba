"""Speed and calibration. Each writes its table into the docs."""
