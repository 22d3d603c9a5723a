"""Colour science by BT.2100."""
