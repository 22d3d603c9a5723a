"""Protocols, stimuli, the plan of trials and the life cycle of a study."""
