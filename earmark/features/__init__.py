"""From waveforms to matrices and arks."""
