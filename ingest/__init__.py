"""Collections, sources, probing, colour science and descriptors."""
