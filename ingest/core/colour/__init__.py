"""Colour conversions by BT.2100, for transcoding, thumbnails and the models alike."""

from ingest.core.colour.conversions import convert, from_light, from_rgb, to_light, to_rgb

__all__ = ["convert", "from_light", "from_rgb", "to_light", "to_rgb"]
