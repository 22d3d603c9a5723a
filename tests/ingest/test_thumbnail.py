import io

import numpy as np
import pytest
from PIL import Image

from ingest.core.colour import from_light
from ingest.core.thumbnail import thumbnail


@pytest.mark.parametrize("transfer", ["pq", "hlg", "sdr"])
@pytest.mark.parametrize(("shape", "size"), [((640, 360), (270, 480)), ((31, 45), (45, 31))])
def test_a_thumbnail_is_a_tone_mapped_jpeg_that_is_never_enlarged(transfer, shape, size):
    image = Image.open(io.BytesIO(thumbnail(from_light(np.full((*shape, 3), 203), transfer))))
    assert (image.format, image.size) == ("JPEG", size)
    assert image.getpixel((5, 5)) == pytest.approx((217, 217, 217), abs=2)
