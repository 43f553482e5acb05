"""Everything that maps speech to a score, behind one interface and one catalog."""
