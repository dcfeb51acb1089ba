"""A frame and its roles to a checked, coded study."""
