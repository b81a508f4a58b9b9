"""Use a trained model: recognise, calibrate and export."""
